#include "tools/batch/flux/run.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/idset.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/subprocess.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace allot::batch::flux {
namespace {

/// Flux's scheduler gives a job equally many cores on each node, so it could refuse or delay ranks
/// that allot has granted. This plugin of Flux's lets the instance's owner name the resources.
void load_alloc_bypass(const std::string& flux) {
    try {
        run({flux, "jobtap", "load", "alloc-bypass.so"}, process::own_environment());
    } catch (const CommandError& error) {
        if (std::string_view(error.what()).find("already loaded") == std::string_view::npos)
            throw;
    }
}

/// For each rank, the place of its node in the instance's `hosts`.
std::vector<std::size_t> brokers_of(const Words& nodes, const Words& hosts) {
    std::vector<std::size_t> brokers;
    for (std::string_view last; const std::string& node : nodes) {
        if (std::exchange(last, node) == node) {
            brokers.push_back(brokers.back());
            continue;
        }
        const auto host =
            std::ranges::find_if(hosts, [&](auto& name) { return same_host(node, name); });
        if (host == hosts.end())
            throw InputError(fmt::format("the Flux instance has no node {}", quote(node)));
        brokers.push_back(host - hosts.begin());
    }
    return brokers;
}

} // namespace

Words run_for_ranks(Words flux, const Words& nodes) {
    static const Words hosts = [&] {
        load_alloc_bypass(flux[0]);
        return expand_hostlist(trim(process::output_of({{flux[0], "getattr", "hostlist"}})));
    }();
    const std::vector<std::size_t> brokers = brokers_of(nodes, hosts);

    // Flux binds nothing, so its cores only count the ranks. It numbers a job's nodes by broker.
    struct Node {
        std::size_t ranks = 0;
        std::size_t number = 0;
    };
    std::map<std::size_t, Node> used;
    for (const std::size_t broker : brokers)
        ++used[broker].ranks;
    Json r{{"version", 1}};
    for (std::size_t next = 0; auto& [broker, node] : used) {
        node.number = next++;
        r["execution"]["nodelist"].push_back(hosts[broker]);
        r["execution"]["R_lite"].push_back(
            {{"rank", std::to_string(broker)},
             {"children", {{"core", IdSet::of({{0, std::int64_t(node.ranks) - 1}}).text()}}}});
    }
    Json task_map = Json::array();
    for (const std::size_t broker : brokers)
        task_map.push_back({used[broker].number, 1, 1, 1});

    if (flux.size() == 1)
        flux.emplace_back("run");
    flux.insert(flux.end(), {fmt::format("--ntasks={}", brokers.size()),
                             "--setattr=system.alloc-bypass.R=" + json_text(r),
                             "--taskmap=manual:" + json_text(task_map), "--setopt=cpu-affinity=off",
                             "--setopt=gpu-affinity=off", "--setopt=exit-on-error",
                             "--setopt=exit-timeout=none"});
    return flux;
}

} // namespace allot::batch::flux
