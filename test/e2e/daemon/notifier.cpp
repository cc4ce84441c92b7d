// usage: notifier URI NAMESPACE
// A PMIx tool that tells everyone, as `pevent` would, that a tool's connection is lost and that an
// allocation has expired.

#include "include/allot.h"
#include "tools/host/connection.hpp"

#include <pmix.h>

#include <cstdio>

namespace allot::test {
namespace {

void notify_all(const char* uri, const char* nspace) {
    host::Connection& connection = host::Connection::open(uri);
    static const InfoArray details{{PMIX_PROCID, proc_named(nspace, 0)}};
    for (const pmix_status_t event : {ALLOT_EVENT_EXPIRED, PMIX_ERR_LOST_CONNECTION})
        host::require(PMIx_Notify_event(
                          event, &connection.self(), PMIX_RANGE_GLOBAL, details.data(),
                          details.size(), [](pmix_status_t /*status*/, void* /*data*/) {}, nullptr),
                      "cannot notify");
    // libpmix 6 never confirms such an event. The second query is sent after it for certain.
    for (int query = 0; query < 2; ++query)
        connection.query(PMIX_QUERY_SUPPORTED_KEYS).wait();
}

} // namespace
} // namespace allot::test

int main(int argc, char** argv) {
    try {
        allot::test::notify_all(argc == 3 ? argv[1] : "", argv[argc - 1]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
