#include "plugin/holding/scope.hpp"

#include "plugin/holding/portion.hpp"

#include <algorithm>
#include <functional>
#include <queue>

namespace allot::plugin {
namespace {

template <class Predicate>
std::vector<bool> portions_where(const Portions& portions, Predicate is_wanted) {
    std::vector<bool> wanted(portions.size());
    for (std::size_t index = 0; index < portions.size(); ++index)
        wanted[index] = !portions[index]->is_independent || is_wanted(*portions[index]);
    return wanted;
}

std::vector<bool> all_of(const Portions& portions) {
    std::vector<bool> wanted(portions.size(), true);
    return wanted;
}

std::vector<LocationId> hosts_named(const Cluster& cluster, std::span<const std::string> names) {
    std::vector<LocationId> hosts;
    for (const std::string& name : names)
        if (const std::optional<LocationId> host = cluster.resolve_host(name))
            hosts.push_back(*host);
    return hosts;
}

/// The last portions, until they have `count` of what `measure` counts.
template <class Measure>
std::vector<bool> last_portions(const Portions& portions, std::int64_t count, Measure measure) {
    std::int64_t from = portions.back()->position + 1;
    for (auto portion = portions.rbegin(); portion != portions.rend() && count > 0; ++portion) {
        from = (*portion)->position;
        count -= (*portion)->resources ? measure(*(*portion)->resources) : 0;
    }
    return portions_where(portions, [&](const Portion& one) { return one.position >= from; });
}

/// The portions that have the last `count` slots with a label, or all such slots if `count` is 0.
std::vector<bool> portions_with_slots(const Portions& portions, std::span<const std::string> labels,
                                      const std::string& label, std::size_t count) {
    const auto is_wanted = [&](const OwnedMatch& match) {
        return match.use == Use::slot && match.lent_until == 0 &&
               (label.empty() || labels[match.label] == label);
    };
    // The least key among the last `count` slots is on top.
    std::priority_queue<MatchKey, std::vector<MatchKey>, std::greater<>> last;
    const auto may_have_later = [&](const Portion& portion) {
        return count == 0 || last.size() < count || portion.matches.back().key >= last.top();
    };
    for (auto portion = portions.rbegin(); count > 0 && portion != portions.rend(); ++portion) {
        if (!may_have_later(**portion))
            continue;
        // Without a label, slots that group others do not count. Passing over a portion that has
        // such slots can only widen the result.
        const std::vector<OwnedMatch>& matches = (*portion)->matches;
        if (label.empty() && std::ranges::count_if(matches, is_wanted) != (*portion)->slots)
            continue;
        for (const OwnedMatch& match : matches) {
            if (is_wanted(match))
                last.push(match.key);
            if (last.size() > count)
                last.pop();
        }
    }
    return portions_where(portions, [&](const Portion& portion) {
        return may_have_later(portion) && std::ranges::any_of(portion.matches, is_wanted);
    });
}

bool names_slots(const Selection& part) {
    return !part.label.empty() || part.slot_count > 0;
}

/// Slots that span hosts, and amounts that several hosts' slots share, can only be cut with all
/// hosts in view.
bool needs_all_hosts(const Portion& first, const Selection& part) {
    return first.is_common() && std::ranges::any_of(first.matches, [&](const Match& match) {
               return is_labelled_amount(match) || (match.use == Use::slot && names_slots(part));
           });
}

} // namespace

std::vector<bool> scope_of(const Cluster& cluster, const Holding& holding, const Selection& part,
                           Among among) {
    const Portions& portions = holding.portions();
    if (portions.empty() || needs_all_hosts(*portions.front(), part))
        return all_of(portions);
    if (among == Among::lent && (part.nodes.empty() || portions.front()->is_common()))
        return portions_where(portions, [](const Portion& one) { return !one.loans.empty(); });
    if (!part.nodes.empty())
        return portions_on(portions, hosts_named(cluster, part.nodes));
    if (names_slots(part))
        return portions_with_slots(portions, holding.labels(), part.label, part.slot_count);
    if (part.node_count > 0)
        return last_portions(portions, part.node_count, [](const HostResources&) { return 1; });
    if (part.cpu_count > 0 && part.cpus_on_node.empty() && part.cpu_lists.empty())
        return last_portions(portions, part.cpu_count,
                             [](const HostResources& held) { return held.cores.size(); });
    return all_of(portions);
}

std::vector<bool> portions_on(const Portions& portions, std::vector<LocationId> hosts) {
    if (!portions.empty())
        std::ranges::sort(hosts);
    return portions_where(portions, [&](const Portion& portion) {
        return std::ranges::binary_search(hosts, portion.host);
    });
}

} // namespace allot::plugin
