#include "tools/ranks/rank.hpp"

#include "matcher/text/hostname.hpp"

#include <nlohmann/json.hpp>

#include <array>
#include <climits>

namespace allot::ranks {

std::vector<Rank> ranks_on(std::string_view slots) {
    std::vector<Rank> ranks;
    for (const nlohmann::json& slot : nlohmann::json::parse(slots))
        ranks.push_back({.node = slot.at("node"),
                         .label = slot.at("label"),
                         .cpus = IdSet::parse(slot.at("cpuset").get<std::string>()),
                         .memory_mib = slot.at("memory_mib"),
                         .gpu_variables = gpus::environment_for(gpus::selection_in(slot))});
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

bool is_this_host(std::string_view node) {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    const char* slurm_name = std::getenv("SLURMD_NODENAME");
    return same_host(node, name.data()) || node == "localhost" ||
           (slurm_name != nullptr && node == slurm_name);
}

} // namespace allot::ranks
