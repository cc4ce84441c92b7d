#include "tools/command/scheduler_options.hpp"

#include "include/allot.h"

namespace allot::cli {

Option plugin_option(std::map<std::string, std::string>& values, const std::string& key,
                     const std::string& value, const std::string& help) {
    return {"--" + key, value, help, &values[key]};
}

std::vector<Option> scheduler_options(std::map<std::string, std::string>& values) {
    return {
        cluster_option(values[ALLOT_OPTION_CLUSTER]),
        plugin_option(values, ALLOT_OPTION_POLICY, "POLICY",
                      "pack (default): leanest and used nodes first; low: lowest numbers"),
        plugin_option(values, ALLOT_OPTION_ORDER, "ORDER",
                      "fifo (default): oldest request first; short: shortest time limit first"),
        plugin_option(values, ALLOT_OPTION_DEPTH, "N",
                      "Waiters of each queue with a guaranteed start, or all (default: 1)"),
        plugin_option(values, ALLOT_OPTION_WORK_LIMIT, "STEPS",
                      "Steps of search before the verdict is undecided"),
    };
}

Option grace_option(std::map<std::string, std::string>& values) {
    return plugin_option(values, ALLOT_OPTION_GRACE, "SECONDS",
                         "From expiry until resources return (default: 30)");
}

std::vector<Option> cap_options(std::map<std::string, std::string>& values) {
    const auto cap = [&](const char* key, const char* help) {
        return plugin_option(values, key, "N", help);
    };
    Option pool = plugin_option(values, ALLOT_OPTION_POOL, "TYPE=SIZE",
                                "A pool for --resource to draw on: license=4. Repeatable");
    pool.joins_repeats = true;
    return {
        pool,
        cap(ALLOT_OPTION_USER_MAX_NODES, "The most nodes that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_CORES, "The most cores that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_GPUS, "The most GPUs that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_ALLOCATIONS, "The most allocations of one user"),
        cap(ALLOT_OPTION_USER_MAX_WAITING, "The most waiting requests of one user"),
        cap(ALLOT_OPTION_MAX_WAITING, "The most waiting requests (default: 100000)"),
        cap(ALLOT_OPTION_MAX_HISTORY, "Finished requests to remember (default: 10000)"),
    };
}

} // namespace allot::cli
