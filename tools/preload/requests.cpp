#include "tools/preload/requests.hpp"

#include "tools/pmix/upcall.hpp"
#include "tools/process/host_name.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>

namespace allot::preload {
namespace {

using pmix::Reply;

/// No job has so many ranks, and PMIx's special ranks lie far above.
constexpr pmix_rank_t first_own_rank = 1U << 30;

/// What the authority may read until it answers.
struct Call {
    InfoArray infos;
    Requests::Done done;
    std::array<char*, 2> keys{};
    pmix_query_t query{};
};

/// Has the progress thread run `send`, which behaves as an upcall.
void start(Call made, const std::function<pmix_status_t(Call&, pmix_info_cbfunc_t, void*)>& send) {
    const auto call = std::make_shared<Call>(std::move(made));
    const auto take_answer = [call](pmix_status_t status, Infos answer) {
        try {
            if (call->done)
                call->done({status, pmix::copy_of(answer)});
        } catch (const std::exception& error) {
            warn(error.what());
        }
    };
    const auto upcall = [call, send](pmix_info_cbfunc_t reply, void* data) {
        try {
            return send(*call, reply, data);
        } catch (const std::exception&) {
            return PMIX_ERR_UNREACH;
        }
    };
    if (!on_progress_thread([=] { pmix::call_upcall(upcall, take_answer); }))
        take_answer(PMIX_ERR_UNREACH, {});
}

Reply awaited(const std::function<void(Requests::Done)>& ask) {
    const auto answer = std::make_shared<std::promise<Reply>>();
    ask([answer](const Reply& reply) { answer->set_value(reply); });
    return answer->get_future().get();
}

} // namespace

void warn(const std::string& text) {
    std::fprintf(stderr, "allot: %s\n", text.c_str());
}

Requests::Requests(Authority& authority)
    : authority_(authority),
      daemon_(proc_named(fmt::format("launcher-{}-{}", process::short_host_name(), getpid()),
                         first_own_rank)) {}

pmix_proc_t Requests::on_behalf_of(const pmix_proc_t& rank) {
    return proc_named(rank.nspace, first_own_rank + rank.rank % first_own_rank);
}

bool Requests::is_own(const pmix_proc_t& proc) {
    return proc.rank / first_own_rank == 1;
}

void Requests::allocate(const pmix_proc_t& as, pmix_alloc_directive_t directive, InfoArray request,
                        Done done) {
    start({std::move(request), std::move(done)}, [this, as, directive](Call& call, auto... reply) {
        return authority_.allocate(as, directive, call.infos, reply...);
    });
}

Reply Requests::allocate_now(const pmix_proc_t& as, pmix_alloc_directive_t directive,
                             InfoArray request) {
    return awaited(
        [&](Done done) { allocate(as, directive, std::move(request), std::move(done)); });
}

Reply Requests::query_now(const char* key, InfoArray qualifiers) {
    return awaited([&](Done done) {
        start({std::move(qualifiers), std::move(done)}, [this, key](Call& call, auto... reply) {
            call.keys[0] = const_cast<char*>(key);
            call.query = {call.keys.data(), call.infos.data(), call.infos.size()};
            return authority_.query(&daemon_, call.query, reply...);
        });
    });
}

} // namespace allot::preload
