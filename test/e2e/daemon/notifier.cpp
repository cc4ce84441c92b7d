// usage: notifier URI NAMESPACE
// A PMIx tool that tells everyone, as `pevent` would, that an allocation has expired and that the
// connection of another tool is lost.

#include "attrs/info.hpp"
#include "include/allot.h"

#include <pmix_tool.h>

#include <cstdlib>
#include <semaphore>

namespace allot::test {
namespace {

/// Returns once the server has had all that was sent before.
bool round_trip() {
    static std::binary_semaphore answered{0};
    const InfoArray nothing{{PMIX_ALLOC_ID, "0"}};
    const auto on_reply = [](pmix_status_t /*status*/, pmix_info_t* /*infos*/, std::size_t /*size*/,
                             void* /*data*/, pmix_release_cbfunc_t release, void* release_data) {
        if (release != nullptr)
            release(release_data);
        answered.release();
    };
    if (PMIx_Allocation_request_nb(PMIX_ALLOC_RELEASE, nothing.data(), nothing.size(), on_reply,
                                   nullptr) != PMIX_SUCCESS)
        return false;
    answered.acquire();
    return true;
}

bool notify_all(const char* uri, const char* nspace) {
    const InfoArray settings{{PMIX_SERVER_URI, uri}};
    pmix_proc_t self{};
    if (PMIx_tool_init(&self, settings.data(), settings.size()) != PMIX_SUCCESS)
        return false;
    const InfoArray details{{PMIX_PROCID, proc_named(nspace, 0)}};
    // With no callback the call would wait, and libpmix 6 never confirms such an event.
    const auto on_sent = [](pmix_status_t /*status*/, void* /*data*/) {};
    for (const pmix_status_t event : {ALLOT_EVENT_EXPIRED, PMIX_ERR_LOST_CONNECTION})
        if (PMIx_Notify_event(event, &self, PMIX_RANGE_GLOBAL, details.data(), details.size(),
                              on_sent, nullptr) != PMIX_SUCCESS ||
            !round_trip())
            return false;
    return round_trip();
}

} // namespace
} // namespace allot::test

int main(int argc, char** argv) {
    return argc == 3 && allot::test::notify_all(argv[1], argv[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
