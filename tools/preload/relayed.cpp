#include "attrs/replies.hpp"
#include "include/allot.h"
#include "tools/pmix/connection.hpp"
#include "tools/preload/authority.hpp"
#include "tools/preload/declarations.hpp"
#include "tools/process/host_name.hpp"
#include "tools/process/signals.hpp"
#include "tools/relay/delegation.hpp"
#include "tools/relay/relay_link.hpp"

#include <pmix.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <future>
#include <system_error>
#include <utility>

namespace allot::preload {
namespace {

using relay::Message;
using Link = relay::RelayLink;
using Done = Link::Done;
using Kind = Message::Kind;

Done replying_to(pmix_info_cbfunc_t cbfunc, void* cbdata) {
    return [=](pmix_status_t status, InfoArray infos) {
        reply(cbfunc, cbdata, status, std::move(infos));
    };
}

/// Unless they name a host, allotd answers these about its own.
bool is_about_a_host(std::string_view key) {
    constexpr std::array keys{"pmix.pmem",        "pmix.dev.dist",     "pmix.fab.devs",
                              "pmix.fabdev.type", "pmix.fabdev.speed", "pmix.qry.dev"};
    return std::ranges::find(keys, key) != keys.end();
}

void ignore(pmix_status_t /*status*/, const InfoArray& /*infos*/) {}

class Relayed final : public Authority {
public:
    Relayed(process::Words command, EventSink events)
        : command_(std::move(command)), events_(std::move(events)) {}

    pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                           Infos request, pmix_info_cbfunc_t cbfunc, void* cbdata) override {
        const Message::Header header{.kind = Kind::allocate, .code = directive, .proc = client};
        link()->ask(header, request, replying_to(cbfunc, cbdata));
        const std::scoped_lock lock{mutex_};
        declarations_.note(header, request);
        return PMIX_SUCCESS;
    }

    pmix_status_t query(pmix_proc_t* /*client*/, pmix_query_t& query, pmix_info_cbfunc_t cbfunc,
                        void* cbdata) override {
        Message::Header header{.kind = Kind::query};
        std::string_view{query.keys[0]}.copy(header.key, PMIX_MAX_KEYLEN);
        InfoArray qualifiers = pmix::copy_of(infos_of(query.qualifiers, query.nqual));
        if (is_about_a_host(header.key) && find_info(qualifiers, PMIX_HOSTNAME) == nullptr)
            qualifiers.add(PMIX_HOSTNAME, process::short_host_name());
        try {
            link()->ask(header, qualifiers, replying_to(cbfunc, cbdata));
        } catch (const std::runtime_error&) {
            return PMIX_ERR_UNREACH;
        }
        return PMIX_SUCCESS;
    }

    void started(const pmix_proc_t& job, const std::string& cpus) override {
        const Message entry{{.kind = Kind::allocate, .code = relay::job_started, .proc = job},
                            {{PMIX_HOSTNAME, process::short_host_name()}, {PMIX_CPUSET, cpus}}};
        const auto outcome = std::make_shared<std::promise<pmix_status_t>>();
        link()->ask(entry.header, entry.infos,
                    [outcome](pmix_status_t status, auto&&) { outcome->set_value(status); });
        const pmix_status_t status = outcome->get_future().get();
        const std::scoped_lock lock{mutex_};
        declarations_.add_job(entry);
        if (!watcher_.joinable())
            watcher_ = std::jthread{std::bind_front(&Relayed::watch, this)};
        if (status != PMIX_SUCCESS)
            throw std::runtime_error(PMIx_Error_string(status));
    }

    void gone(const pmix_proc_t& proc) override {
        std::unique_lock lock{mutex_};
        if (proc.rank == PMIX_RANK_WILDCARD)
            declarations_.remove_job(proc.nspace);
        // An allotd that has lost the relay has forgotten its jobs already.
        const std::shared_ptr<Link> current = link_;
        lock.unlock();
        if (current)
            current->ask({.kind = Kind::allocate, .code = relay::proc_gone, .proc = proc}, {},
                         ignore);
    }

    std::string listed_name(std::string_view nspace) const override {
        return relay::delegated_name(geteuid(), nspace);
    }

    process::Descriptor lifeline() override {
        const std::scoped_lock lock{mutex_};
        return link_ ? link_->lifeline() : process::Descriptor{};
    }

    void stop() override {
        const std::scoped_lock lock{mutex_};
        stopped_ = true;
        link_.reset();
    }

private:
    std::shared_ptr<Link> link() {
        const std::scoped_lock lock{mutex_};
        if (stopped_)
            throw std::system_error(ESHUTDOWN, std::generic_category(), "relay");
        if (!link_ || !link_->is_up())
            connect(STDERR_FILENO);
        return link_;
    }

    /// Starts a relay, and tells what may be a new allotd of all that runs on this host.
    void connect(int errors) {
        link_ = std::make_shared<Link>(command_, events_, errors);
        for (const Message& message : declarations_.all())
            link_->ask(message.header, message.infos, [this](pmix_status_t status, auto&&) {
                if (status != PMIX_ERR_UNREACH)
                    failures_ = 0;
            });
    }

    /// A restarted allotd would grant the cores of running ranks if it had to wait for a request.
    void watch(const std::stop_token& stop) {
        process::block_all_signals();
        std::condition_variable_any never_notified;
        std::unique_lock lock{mutex_};
        for (int second = 0; !stop.stop_requested() && !stopped_; ++second) {
            const bool is_due = failures_ < ALLOT_RECONNECT_SECONDS || second % 30 == 0;
            if (is_due && declarations_.has_jobs() && !link_->is_up()) {
                ++failures_;
                try {
                    connect(process::Streams::null);
                } catch (const std::runtime_error&) {
                    return; // the next request reports it
                }
            }
            never_notified.wait_for(lock, stop, std::chrono::seconds{1}, [] { return false; });
        }
    }

    process::Words command_;
    EventSink events_;
    std::mutex mutex_;
    std::atomic<int> failures_ = 0; ///< to connect, in a row
    std::shared_ptr<Link> link_;
    Declarations declarations_;
    bool stopped_ = false;
    std::jthread watcher_;
};

} // namespace

std::unique_ptr<Authority> relayed_authority(std::vector<std::string> relay, EventSink events) {
    return std::make_unique<Relayed>(std::move(relay), std::move(events));
}

} // namespace allot::preload
