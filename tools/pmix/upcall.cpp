#include "tools/pmix/upcall.hpp"

namespace allot::pmix {

void call_upcall(const std::function<pmix_status_t(pmix_info_cbfunc_t, void*)>& upcall,
                 Connection::Callback done) {
    const auto answered = [](pmix_status_t status, pmix_info_t* infos, std::size_t size, void* data,
                             pmix_release_cbfunc_t release, void* release_data) noexcept {
        const std::unique_ptr<Connection::Callback> kept{static_cast<Connection::Callback*>(data)};
        (*kept)(status, infos_of(infos, size));
        if (release != nullptr)
            release(release_data);
    };
    auto* kept = new Connection::Callback{std::move(done)};
    if (const pmix_status_t status = upcall(answered, kept); status != PMIX_SUCCESS)
        answered(status, nullptr, 0, kept, nullptr, nullptr);
}

} // namespace allot::pmix
