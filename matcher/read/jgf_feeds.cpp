#include "matcher/read/jgf_subsystems.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

/// Each pool may reach all of a graph, so the edges that are followed are counted.
constexpr std::size_t max_feed_steps = 10 * max_network_links;

/// An end of a SubsystemGraph, and the subsystem whose edges are followed from it.
using FeedStart = std::pair<std::size_t, std::string_view>;

/// The pools of one type that feed the same hosts, as one.
struct Supply {
    Resource pool;
    std::vector<ClusterBuilder::Handle> in_tree;
    std::set<std::size_t> hosts; ///< ends
};

class JgfFeeds {
public:
    JgfFeeds(const SubsystemGraph& graph, const HostHandles& hosts, const Cluster& cluster,
             ClusterBuilder& builder)
        : graph_(graph), cluster_(cluster), builder_(builder) {
        for (const SubsystemGraph::Edge& edge : graph.edges)
            if (!edge.is_reverse)
                targets_[{edge.source, edge.subsystem}].push_back(edge.target);
        for (const auto& [name, host] : hosts)
            for (std::optional<Handle> at = host; at; at = builder.parent_of(*at))
                ++hosts_in_[*at];
    }

    std::set<std::string> add_feeds(std::vector<std::string>& warnings) {
        std::set<std::string> used;
        for (auto& [type, of_type] : supplies_by_type()) {
            const bool is_in_tree = std::ranges::all_of(
                of_type.supplies, [this](const Supply& supply) { return is_implied(supply); });
            if (const std::string fault = is_in_tree ? "" : fault_in(type, of_type.supplies);
                !fault.empty()) {
                warnings.push_back(
                    fmt::format("the {} pools feed no hosts, since {}", quote(type), fault));
                continue;
            }
            if (!is_in_tree)
                move_to_root(of_type.supplies);
            used.merge(of_type.subsystems);
        }
        return used;
    }

private:
    using Handle = ClusterBuilder::Handle;

    struct SuppliesOfType {
        std::vector<Supply> supplies;
        std::map<std::set<FeedStart>, std::size_t> by_starts;
        std::set<std::string> subsystems;
    };

    /// By pool. Fluxion also hangs pools on a vertex such as a PDU, and the edges go on from that.
    std::map<std::size_t, std::set<FeedStart>> starts_of_pools() const {
        std::map<std::size_t, std::set<FeedStart>> own;
        std::map<std::size_t, std::set<FeedStart>> of_holders;
        for (const auto& [start, targets] : targets_) {
            if (is_pool(start.first))
                own[start.first].insert(start);
            for (const std::size_t target : targets)
                if (is_pool(target) && !is_pool(start.first))
                    of_holders[target].insert(start);
        }
        own.merge(of_holders);
        return own;
    }

    std::map<std::string, SuppliesOfType> supplies_by_type() {
        std::map<std::string, SuppliesOfType> all;
        for (const auto& [pool, starts] : starts_of_pools()) {
            const SubsystemGraph::End& end = graph_.ends[pool];
            SuppliesOfType& of_type = all[end.resource.type];
            const auto [at, is_new] =
                of_type.by_starts.try_emplace(starts, of_type.supplies.size());
            if (is_new)
                of_type.supplies.push_back({end.resource, {}, hosts_from(starts)});
            Supply& supply = of_type.supplies[at->second];
            if (!is_new &&
                (supply.pool.unit != end.resource.unit ||
                 __builtin_add_overflow(supply.pool.size, end.resource.size, &supply.pool.size)))
                throw InputError(fmt::format("{} and {} cannot be added up",
                                             quote(supply.pool.name), quote(end.resource.name)));
            if (end.handle)
                supply.in_tree.push_back(*end.handle);
            for (const FeedStart& start : starts)
                of_type.subsystems.emplace(start.second);
        }
        std::erase_if(all, [](const auto& entry) {
            return std::ranges::all_of(entry.second.supplies,
                                       [](const Supply& supply) { return supply.hosts.empty(); });
        });
        return all;
    }

    bool is_pool(std::size_t end) const { return !graph_.ends[end].resource.unit.empty(); }

    std::set<std::size_t> hosts_from(const std::set<FeedStart>& starts) {
        std::set<std::size_t> hosts;
        std::set<FeedStart> seen = starts;
        for (std::vector<FeedStart> open(starts.begin(), starts.end()); !open.empty();) {
            const FeedStart at = open.back();
            open.pop_back();
            const auto targets = targets_.find(at);
            if (const SubsystemGraph::End& end = graph_.ends[at.first];
                end.handle && is_host_type(end.resource.type)) {
                hosts.insert(at.first);
            } else if (targets != targets_.end()) {
                if ((steps_ += targets->second.size()) > max_feed_steps)
                    throw InputError("the pools reach too many vertices");
                for (const std::size_t target : targets->second)
                    if (seen.emplace(target, at.second).second)
                        open.emplace_back(target, at.second);
            }
        }
        return hosts;
    }

    /// Whether it feeds just the hosts of the group that it lies in, as any pool there does.
    bool is_implied(const Supply& supply) const {
        std::optional<Handle> group;
        if (!supply.in_tree.empty())
            group = supply.in_tree.front();
        while (group && !hosts_in_.contains(*group))
            group = builder_.parent_of(*group);
        return group && hosts_in_.at(*group) == supply.hosts.size() &&
               std::ranges::all_of(supply.hosts, [&](std::size_t host) {
                   std::optional<Handle> at = graph_.ends[host].handle;
                   while (at && at != group)
                       at = builder_.parent_of(*at);
                   return at.has_value();
               });
    }

    /// Empty if they keep the rules of check_feeds().
    std::string fault_in(const std::string& type, const std::vector<Supply>& supplies) const {
        std::set<std::size_t> fed;
        std::size_t in_tree = 0;
        for (const Supply& supply : supplies) {
            in_tree += supply.in_tree.size();
            for (const std::size_t host : supply.hosts)
                if (!fed.insert(host).second)
                    return fmt::format("several of them reach {}", graph_.ends[host].resource.name);
        }
        std::size_t in_cluster = 0;
        if (const std::optional<TypeId> id = cluster_.find_type(type))
            for (LocationId location = 0; location < cluster_.locations().size(); ++location)
                in_cluster +=
                    std::ranges::count(cluster_.layout_of(location).parts, *id, &Part::type);
        return in_cluster > in_tree ? "others of that type have no edges to hosts" : "";
    }

    void move_to_root(std::vector<Supply>& supplies) {
        const Handle root = builder_.root();
        std::set<std::int64_t> ids;
        std::set<std::string> names;
        const bool are_distinct = std::ranges::all_of(supplies, [&](const Supply& supply) {
            return supply.pool.id >= 0 && ids.insert(supply.pool.id).second &&
                   names.insert(supply.pool.name).second;
        });
        for (std::int64_t number = 0; Supply & supply : supplies) {
            for (const Handle handle : supply.in_tree)
                builder_.remove(handle);
            if (!are_distinct) {
                supply.pool.id = number++;
                supply.pool.name.clear();
            }
            builder_.add(root, supply.pool);
            Feed feed{supply.pool.full_name()};
            for (const std::size_t host : supply.hosts)
                feed.hosts.push_back(graph_.ends[host].resource.name);
            builder_.feed(std::move(feed));
        }
    }

    const SubsystemGraph& graph_;
    const Cluster& cluster_;
    ClusterBuilder& builder_;
    std::map<FeedStart, std::vector<std::size_t>> targets_;
    std::unordered_map<Handle, std::size_t> hosts_in_;
    std::size_t steps_ = 0;
};

} // namespace

std::set<std::string> add_feeds(const SubsystemGraph& graph, const HostHandles& hosts,
                                const Cluster& cluster, ClusterBuilder& builder,
                                std::vector<std::string>& warnings) {
    return JgfFeeds(graph, hosts, cluster, builder).add_feeds(warnings);
}

} // namespace allot
