#include "tools/cli/exec/flux.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/subprocess.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace allot::cli {
namespace {

using Json = nlohmann::json;
using process::Words;

/// Flux's scheduler gives a job equally many cores on each node, so it could refuse or delay ranks
/// that allot has granted. This plugin of Flux's lets the instance's owner name the resources.
void load_alloc_bypass(const std::string& flux, const Words& environment) {
    try {
        batch::run({flux, "jobtap", "load", "alloc-bypass.so"}, environment);
    } catch (const batch::CommandError& error) {
        if (std::string_view(error.what()).find("already loaded") == std::string_view::npos)
            throw;
    }
}

/// For each rank, the place of its node in the instance's `hosts`.
std::vector<std::size_t> brokers_of(const StepSpec& spec, const Words& hosts) {
    std::vector<std::size_t> brokers;
    for (std::string_view last; const ranks::Rank& rank : spec.ranks) {
        if (std::exchange(last, rank.node) == rank.node) {
            brokers.push_back(brokers.back());
            continue;
        }
        const auto host =
            std::ranges::find_if(hosts, [&](auto& name) { return same_host(rank.node, name); });
        if (host == hosts.end())
            throw InputError(fmt::format("the Flux instance has no node {}", quote(rank.node)));
        brokers.push_back(host - hosts.begin());
    }
    return brokers;
}

} // namespace

void prepare_flux(const StepSpec& spec, LauncherRun& run) {
    Words& command = run.task.command;
    const Words hosts = expand_hostlist(
        trim(process::output_of({{command[0], "getattr", "hostlist"}, run.task.environment})));
    const std::vector<std::size_t> brokers = brokers_of(spec, hosts);

    // Flux binds nothing, so its cores only count the ranks. It numbers a job's nodes by broker.
    struct Node {
        std::size_t ranks = 0;
        std::size_t number = 0;
    };
    std::map<std::size_t, Node> nodes;
    for (const std::size_t broker : brokers)
        ++nodes[broker].ranks;
    Json r{{"version", 1}};
    for (std::size_t next = 0; auto& [broker, node] : nodes) {
        node.number = next++;
        r["execution"]["nodelist"].push_back(hosts[broker]);
        r["execution"]["R_lite"].push_back(
            {{"rank", std::to_string(broker)},
             {"children", {{"core", IdSet::of({{0, std::int64_t(node.ranks) - 1}}).text()}}}});
    }
    Json task_map = Json::array();
    for (const std::size_t broker : brokers)
        task_map.push_back({nodes[broker].number, 1, 1, 1});

    load_alloc_bypass(command[0], run.task.environment);
    if (command.size() == 1)
        command.emplace_back("run");
    command.insert(command.end(),
                   {fmt::format("--ntasks={}", brokers.size()),
                    "--setattr=system.alloc-bypass.R=" + r.dump(),
                    "--taskmap=manual:" + task_map.dump(), "--setopt=cpu-affinity=off",
                    "--setopt=gpu-affinity=off", "--setopt=exit-on-error"});
    // `flux run` only passes SIGTERM on, and its job outlives it.
    run.rank_options = {"--kill-after", "10"};
}

} // namespace allot::cli
