#include "tools/preload/requests.hpp"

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

void take_answer(pmix_status_t status, pmix_info_t* info, std::size_t size, void* data,
                 pmix_release_cbfunc_t release, void* release_data) noexcept {
    const std::unique_ptr<Call> call{static_cast<Call*>(data)};
    try {
        if (call->done)
            call->done({status, pmix::copy_of(infos_of(info, size))});
    } catch (const std::exception& error) {
        warn(error.what());
    }
    if (release != nullptr)
        release(release_data);
}

/// Has the progress thread run `send`, which behaves as an upcall.
void start(Call made, const std::function<pmix_status_t(Call&)>& send) {
    auto* call = new Call{std::move(made)};
    const auto fail = [call](pmix_status_t status) {
        take_answer(status, nullptr, 0, call, nullptr, nullptr);
    };
    const bool is_running = on_progress_thread([=] {
        try {
            if (const pmix_status_t status = send(*call); status != PMIX_SUCCESS)
                fail(status);
        } catch (const std::exception&) {
            fail(PMIX_ERR_UNREACH);
        }
    });
    if (!is_running)
        fail(PMIX_ERR_UNREACH);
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
    start({std::move(request), std::move(done)}, [this, as, directive](Call& call) {
        return authority_.allocate(as, directive, call.infos, take_answer, &call);
    });
}

Reply Requests::allocate_now(const pmix_proc_t& as, pmix_alloc_directive_t directive,
                             InfoArray request) {
    return awaited(
        [&](Done done) { allocate(as, directive, std::move(request), std::move(done)); });
}

Reply Requests::query_now(const char* key, InfoArray qualifiers) {
    return awaited([&](Done done) {
        start({std::move(qualifiers), std::move(done)}, [this, key](Call& call) {
            call.keys[0] = const_cast<char*>(key);
            call.query = {call.keys.data(), call.infos.data(), call.infos.size()};
            return authority_.query(&daemon_, call.query, take_answer, &call);
        });
    });
}

} // namespace allot::preload
