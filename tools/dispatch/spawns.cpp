#include "tools/dispatch/spawns.hpp"

#include "attrs/refusal.hpp"
#include "attrs/replies.hpp"
#include "include/allot.h"
#include "tools/dispatch/spawn_order.hpp"
#include "tools/dispatch/submitting.hpp"

#include <fmt/core.h>

namespace allot::dispatch {
namespace {

pmix_status_t status_of(const wire::Finished& end) {
    if (!end.exit.error.empty())
        return PMIX_ERR_JOB_FAILED_TO_LAUNCH;
    if (!end.stopped.empty())
        return end.is_lost ? PMIX_ERR_JOB_ABORTED_BY_SYS_EVENT : PMIX_ERR_JOB_CANCELED;
    if (end.exit.signal != 0)
        return PMIX_ERR_JOB_ABORTED_BY_SIG;
    return end.exit.code != 0 ? PMIX_ERR_JOB_NON_ZERO_TERM : PMIX_SUCCESS;
}

} // namespace

/// One spawned job. It lives on the hub's thread.
class Spawns::Child : public std::enable_shared_from_this<Child> {
public:
    Child(Spawns& owner, const pmix_proc_t& parent, SpawnOrder order, pmix_spawn_cbfunc_t reply,
          void* reply_data)
        : owner_(owner), parent_(parent), order_(std::move(order)), reply_(reply),
          reply_data_(reply_data) {}

    void submit() {
        if (!owner_.dispatcher_)
            return answer(PMIX_ERR_UNREACH);
        id_ = owner_.dispatcher_->enrol(
            {.inherited = owner_.inherited_,
             .send = [self = shared_from_this()](wire::Message news) { self->take(news); },
             .spawner = parent_.nspace});
        nspace_ = fmt::format("spawn-{}", id_);
        owner_.dispatcher_->take(id_, order_.task);
    }

private:
    void take(wire::Message& news) {
        wire::handle(
            news, [&](wire::Started&) { answer(PMIX_SUCCESS); },
            [&](wire::Output& output) { pass_on(std::move(output)); },
            [&](wire::Refused& refused) {
                owner_.warn_("a spawn was refused: " + refused.reason.text());
                answer(order_.task.is_new ? PMIX_ERR_JOB_ALLOC_FAILED : refused.status);
                tell_dispatcher(wire::Leave{});
            },
            [&](wire::Finished& end) {
                if (reply_ == nullptr) {
                    announce(end);
                } else {
                    owner_.warn_("a spawn has failed: " + end.exit.error + end.stopped);
                    answer(status_of(end));
                }
                tell_dispatcher(wire::Leave{});
            },
            [&](wire::Dismiss&) { answer(PMIX_ERR_UNREACH); });
    }

    void answer(pmix_status_t status) {
        if (const pmix_spawn_cbfunc_t reply = std::exchange(reply_, nullptr))
            on_progress_thread([=, data = reply_data_, job = proc_named(nspace_, 0)]() mutable {
                reply(status, job.nspace, data);
            });
    }

    void pass_on(wire::Output output) {
        const bool is_output = output.stream == wire::Stream::output;
        if (!(is_output ? order_.forwards_output : order_.forwards_error)) {
            print_output(output);
            return resume(output);
        }
        struct Delivery {
            std::shared_ptr<Child> child;
            wire::Output output;
            pmix_proc_t source;
            pmix_byte_object_t bytes{output.data.data(), output.data.size()};
        };
        const auto delivered = [](pmix_status_t /*status*/, void* data) noexcept {
            const std::unique_ptr<Delivery> done{static_cast<Delivery*>(data)};
            done->child->resume(done->output);
        };
        const pmix_proc_t source = proc_named(nspace_, static_cast<pmix_rank_t>(output.rank));
        auto* delivery = new Delivery{shared_from_this(), std::move(output), source};
        if (PMIx_server_IOF_deliver(
                &delivery->source, is_output ? PMIX_FWD_STDOUT_CHANNEL : PMIX_FWD_STDERR_CHANNEL,
                &delivery->bytes, nullptr, 0, delivered, delivery) != PMIX_SUCCESS)
            delivered(PMIX_ERROR, delivery);
    }

    void resume(const wire::Output& output) const {
        if (output.awaits_resume)
            tell_dispatcher(wire::Resume{0, output.rank});
    }

    void announce(const wire::Finished& end) const {
        InfoArray details{
            {PMIX_EVENT_NON_DEFAULT, true},
            {PMIX_EVENT_AFFECTED_PROC, proc_named(nspace_, PMIX_RANK_WILDCARD)},
            {PMIX_JOB_TERM_STATUS, pmix_value_t{PMIX_STATUS, {.status = status_of(end)}}},
            {PMIX_EXIT_CODE, end.exit_code()}};
        if (const std::string reason = end.exit.error.empty() ? end.stopped : end.exit.error;
            !reason.empty())
            details.add(ALLOT_REASON, reason);
        notify(PMIX_EVENT_JOB_END, parent_, std::move(details));
    }

    /// Any thread may call.
    void tell_dispatcher(wire::Message message) const {
        owner_.hub_.loop().post(
            [&dispatcher = owner_.dispatcher_, id = id_, message = std::move(message)] {
                if (dispatcher)
                    dispatcher->take(id, message);
            });
    }

    Spawns& owner_;
    const pmix_proc_t parent_;
    const SpawnOrder order_;
    pmix_spawn_cbfunc_t reply_; ///< null once it has been called
    void* const reply_data_;
    std::uint64_t id_ = 0;
    std::string nspace_;
};

pmix_status_t Spawns::spawn(const pmix_proc_t& parent, Infos job, std::span<const pmix_app_t> apps,
                            pmix_iof_channel_t pulled, pmix_spawn_cbfunc_t reply,
                            void* reply_data) noexcept try {
    SpawnOrder order = read_spawn(job, apps);
    // libpmix drops what reaches a client that has no handler for it.
    order.forwards_output &= (pulled & PMIX_FWD_STDOUT_CHANNEL) != 0;
    order.forwards_error &= (pulled & PMIX_FWD_STDERR_CHANNEL) != 0;
    hub_.loop().post([child = std::make_shared<Child>(*this, parent, std::move(order), reply,
                                                      reply_data)] { child->submit(); });
    return PMIX_SUCCESS;
} catch (const std::exception& error) {
    warn_(fmt::format("a spawn was refused: {}", error.what()));
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr ? refusal->status() : PMIX_ERR_BAD_PARAM;
}

} // namespace allot::dispatch
