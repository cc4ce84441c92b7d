#include "tools/ranks/rank.hpp"

#include "matcher/text/hostname.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/names.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/host_name.hpp"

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

process::Task task_for(const Rank& rank, const RankId& id, process::Words environment) {
    for (const auto& [name, value] : rank.gpu_variables)
        process::set_variable(environment, name, value);
    process::set_variable(environment, "ALLOT_ID", id.allocation);
    process::set_variable(environment, "ALLOT_LABEL", rank.label);
    process::set_variable(environment, "ALLOT_RANK", std::to_string(id.rank));
    process::set_variable(environment, "ALLOT_SIZE", std::to_string(id.size));
    return {.command = rank.command,
            .environment = std::move(environment),
            .cpus = rank.cpus,
            .memory_mib = rank.memory_mib};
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
    static const std::string host = process::host_name();
    return same_host(node, host) || node == "localhost" || node == name_of_this_host();
}

} // namespace allot::ranks
