#include "tools/cli/remote/requests.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace allot::cli {
namespace {

using pmix::Reply;

std::int64_t count_in(const Reply& reply, const char* key) {
    return reply.integer(key).value_or(0);
}

} // namespace

RequestArguments::RequestArguments() : name(fmt::format("allot-{}", getpid())) {}

bool has_nodes(const Reply& reply) {
    return reply.find(PMIX_ALLOC_NUM_NODES) != nullptr;
}

std::string summary_of(const Reply& reply) {
    const std::string nodes = reply.text(PMIX_ALLOC_NODE_LIST);
    return fmt::format("allocation {} has {}{}, {}, {}", number_of(reply.text(PMIX_ALLOC_ID)),
                       counted(count_in(reply, PMIX_ALLOC_NUM_NODES), "node"),
                       nodes.empty() ? "" : " (" + fold_hostlist(split(nodes, ',')) + ")",
                       counted(count_in(reply, PMIX_ALLOC_NUM_CPUS), "CPU"),
                       counted(count_in(reply, PMIX_NUM_SLOTS), "slot"));
}

OrderedJson json_of(const Reply& reply, std::string_view status, const std::string& id) {
    const std::string nodes = reply.text(PMIX_ALLOC_NODE_LIST);
    const std::string cpus = reply.text(PMIX_ALLOC_CPU_LIST);
    return {{"status", status},
            {"id", id},
            {"nodes", split(nodes, ',')},
            {"cpus", count_in(reply, PMIX_ALLOC_NUM_CPUS)},
            {"cpu_lists", split(cpus, ';')},
            {"slots", count_in(reply, PMIX_NUM_SLOTS)}};
}

} // namespace allot::cli
