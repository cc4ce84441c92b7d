#include "tools/cli/remote/requests.hpp"

#include "include/allot.h"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/remote/credentials.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace allot::cli {
namespace {

using host::Reply;
using Json = nlohmann::ordered_json;

std::int64_t count_in(const Reply& reply, const char* key) {
    return to_integer(reply.text(key)).value_or(0);
}

} // namespace

RequestArguments::RequestArguments() : name(fmt::format("allot-{}", getpid())) {}

Option RequestArguments::key_option() {
    return {"--key-file", "FILE", "The operator's key (default: that of your own allotd)",
            &key_file};
}

void RequestArguments::add_key(InfoArray& request) const {
    if (const std::string key = operator_key(key_file); !key.empty())
        request.add(ALLOT_KEY, key);
}

InfoArray RequestArguments::attributes() const {
    InfoArray all = flags.attributes();
    // A priority above the queue's own takes the key.
    if (find_info(all, ALLOT_PRIORITY))
        add_key(all);
    return all;
}

std::vector<Option> joined(std::initializer_list<std::vector<Option>> sets) {
    std::vector<Option> options;
    for (const std::vector<Option>& set : sets)
        options.insert(options.end(), set.begin(), set.end());
    return options;
}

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

Json json_of(const Reply& reply, std::string_view status, const std::string& id) {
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
