#include "tools/ranks/rank.hpp"

#include "matcher/text/hostname.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/names.hpp"
#include "tools/gpus/numbers.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/host_name.hpp"

#include <fmt/core.h>

namespace allot::ranks {

std::vector<Rank> ranks_on(std::string_view slots) {
    std::vector<Rank> ranks;
    for (const Json& slot : parse_json(slots))
        ranks.push_back({.node = slot.at("node"),
                         .label = slot.at("label"),
                         .cpus = IdSet::parse(slot.at("cpuset").get<std::string>()),
                         .cpu_count = IdSet::parse(slot.at("cpus").get<std::string>()).size(),
                         .memory_mib = slot.at("memory_mib"),
                         .gpu_variables = gpus::environment_for(gpus::selection_in(slot)),
                         .cpu_list = slot.at("cpus"),
                         .gpu_list = slot.at("gpus")});
    return ranks;
}

process::Words variables_for(const RankId& id, const std::string& label,
                             const gpus::Environment& gpu_variables) {
    process::Words variables{"ALLOT_ID=" + id.allocation, "ALLOT_LABEL=" + label,
                             fmt::format("ALLOT_RANK={}", id.rank),
                             fmt::format("ALLOT_SIZE={}", id.size)};
    for (const auto& [name, value] : gpus::with_numbers(gpu_variables))
        variables.push_back(fmt::format("{}={}", name, value));
    return variables;
}

std::optional<std::int64_t> rank_from_launcher(const process::Words& environment) {
    // An inner launcher's comes first, since it may run inside an outer one's task.
    for (const char* name :
         {"PMIX_RANK", "PMI_RANK", "FLUX_TASK_RANK", batch::slurm::rank_variable})
        if (const auto rank = to_integer(process::find_variable(environment, name).value_or("")))
            return rank;
    return std::nullopt;
}

const std::string& name_of_this_host() {
    static const std::string name =
        process::variable(batch::slurm::node_variable, process::short_host_name().c_str());
    return name;
}

bool is_this_host(std::string_view node) {
    static const std::string host = own_host_name();
    return same_host(node, host) || node == "localhost" || node == name_of_this_host();
}

} // namespace allot::ranks
