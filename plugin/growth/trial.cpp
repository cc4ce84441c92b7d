#include "plugin/growth/trial.hpp"

#include <algorithm>
#include <map>

namespace allot::plugin {
namespace {

/// A trial runs many searches while requests wait for the scheduler's lock, so each is kept short.
constexpr SearchOptions brief_search{.work_limit = 500'000};

using HostLists = std::vector<const Constraint*>;

void find_host_lists(const Constraint& constraint, HostLists& found) {
    if (constraint.op == Constraint::Op::hostlist)
        found.push_back(&constraint);
    for (const Constraint& operand : constraint.operands)
        find_host_lists(operand, found);
}

void find_host_lists(const std::vector<Request>& requests, HostLists& found) {
    for (const Request& request : requests) {
        find_host_lists(request.constraints, found);
        find_host_lists(request.with, found);
    }
}

/// For each host that the jobspec names, the numbers of the host lists that name it.
std::map<LocationId, std::vector<std::size_t>> mentions(const Jobspec& jobspec,
                                                        const Cluster& cluster) {
    HostLists lists;
    find_host_lists(jobspec.constraints, lists);
    find_host_lists(jobspec.resources, lists);
    std::map<LocationId, std::vector<std::size_t>> found;
    for (std::size_t list = 0; list < lists.size(); ++list)
        for (const std::string& name : lists[list]->values)
            if (const std::optional<LocationId> host = cluster.resolve_host(name))
                found[*host].push_back(list);
    return found;
}

} // namespace

std::size_t total_of(std::span<const NodeNeed> needs) {
    std::size_t total = 0;
    for (const NodeNeed& need : needs)
        total += need.count;
    return total;
}

Trial::Trial(Matcher& matcher, Occupancy occupancy, Hosts spare)
    : matcher_(matcher), occupancy_(std::move(occupancy)), spare_(std::move(spare)) {
    for (const LocationId host : spare_)
        occupancy_.set_drained(host, true);
    std::ranges::sort(spare_);
}

Hosts Trial::assume(const NodeNeed& need) {
    Hosts assumed;
    for (const LocationId host : need.candidates) {
        if (assumed.size() == need.count)
            break;
        if (std::ranges::binary_search(spare_, host) && assumed_.insert(host).second) {
            occupancy_.set_drained(host, false);
            assumed.push_back(host);
        }
    }
    return assumed;
}

void Trial::keep_share(LocationId host, const Totals& share) {
    const KnownTypes& known = occupancy_.cluster().known();
    const std::vector<Part>& parts = occupancy_.cluster().layout_of(host).parts;
    std::vector<Hold> surplus;
    Totals left = share;
    for (PartId id = 1; id < parts.size(); ++id) {
        const Part& part = parts[id];
        if ((part.type == known.gpu && left.gpus-- <= 0) ||
            (part.type == known.core && share.cores > 0 && left.cores-- <= 0)) {
            surplus.push_back({host, id, part.end});
        } else if (part.type == known.memory && share.cores > 0) {
            const Amount kept = std::min(left.memory, part.size);
            left.memory -= kept;
            if (kept < part.size)
                surplus.push_back({host, id, part.end, Use::drawn, part.size - kept});
        }
    }
    occupancy_.take_free_part(surplus);
}

void Trial::set_departure(LocationId host, Departure departure) {
    if (!occupancy_.is_drained(host))
        departures_.emplace_back(host, departure);
}

void Trial::set_end(Time until) {
    for (const auto& [host, departure] : departures_)
        if (const bool is_barred = !departure.admits(until);
            is_barred != occupancy_.is_drained(host))
            occupancy_.set_drained(host, is_barred);
}

std::optional<std::vector<Hold>> Trial::place(const Jobspec& jobspec) {
    const Outcome outcome = match(jobspec);
    if (outcome.verdict != Verdict::granted)
        return std::nullopt;
    std::vector<Hold> holds = holds_of(occupancy_.cluster(), outcome.placement);
    occupancy_.take(holds);
    return holds;
}

std::optional<std::vector<NodeNeed>> Trial::fewest(const Jobspec& jobspec, std::size_t limit) {
    if (limit == 0)
        return std::nullopt;
    std::vector<Group> groups = groups_for(jobspec);
    const std::optional<NodeNeed> alike = fewest_alike(jobspec, groups, limit);
    // One request starts all at once, and so is better than several for as many nodes.
    const std::size_t mixed_limit = alike ? std::max<std::size_t>(alike->count, 1) - 1 : limit;
    std::optional<std::vector<NodeNeed>> needs;
    if (groups.size() > 1 && mixed_limit > 1)
        needs = fewest_mixed(jobspec, groups, mixed_limit);
    if (!needs && alike)
        needs = {*alike};
    if (needs && groups.size() > 1)
        if (const std::optional<NodeNeed> any = any_of(jobspec, groups, total_of(*needs)))
            needs = {*any};
    return needs;
}

/// The smallest nodes come first.
std::vector<Trial::Group> Trial::groups_for(const Jobspec& jobspec) const {
    const Cluster& cluster = occupancy_.cluster();
    auto named = mentions(jobspec, cluster);
    std::map<std::tuple<std::size_t, KindId, std::vector<std::size_t>>, Group> alike;
    for (const LocationId host : spare_) {
        Group& group =
            alike[{cluster.layout_of(host).parts.size(), cluster.location(host).kind, named[host]}];
        group.all.push_back(host);
        if (!assumed_.contains(host))
            group.unassumed.push_back(host);
    }
    std::vector<Group> groups;
    groups.reserve(alike.size());
    for (auto& [key, group] : alike)
        groups.push_back(std::move(group));
    return groups;
}

/// Every group that does as well as the best is a candidate, which leaves the parent most choice.
std::optional<NodeNeed> Trial::fewest_alike(const Jobspec& jobspec, std::span<Group> groups,
                                            std::size_t limit) {
    std::optional<NodeNeed> best;
    for (Group& group : groups) {
        set_tried(group, best ? best->count : limit);
        if (fits(jobspec)) {
            reduce(jobspec, group);
            if (!best || group.tried < best->count)
                best = NodeNeed{group.tried};
            best->candidates.insert(best->candidates.end(), group.all.begin(), group.all.end());
        }
        set_tried(group, 0);
    }
    return best;
}

/// Starts with plenty of every group, and does without as many small nodes as it can, then large.
std::optional<std::vector<NodeNeed>>
Trial::fewest_mixed(const Jobspec& jobspec, std::span<Group> groups, std::size_t limit) {
    for (Group& group : groups)
        set_tried(group, limit);
    const bool can_fit = fits(jobspec);
    std::vector<NodeNeed> needs;
    for (Group& group : can_fit ? groups : std::span<Group>{}) {
        reduce(jobspec, group);
        if (group.tried > 0)
            needs.push_back({group.tried, group.all});
    }
    for (Group& group : groups)
        set_tried(group, 0);
    return can_fit && total_of(needs) <= limit ? std::optional(needs) : std::nullopt;
}

/// Whether the kinds make no difference, judged by taking `count` nodes with each group first in
/// turn. Should the parent's choice not fit after all, the request waits on and asks for more.
std::optional<NodeNeed> Trial::any_of(const Jobspec& jobspec, std::span<Group> groups,
                                      std::size_t count) {
    NodeNeed need{count};
    for (std::size_t first = 0; first < groups.size(); ++first) {
        for (std::size_t left = count, turn = 0; turn < groups.size(); ++turn) {
            Group& group = groups[(first + turn) % groups.size()];
            set_tried(group, left);
            left -= group.tried;
        }
        const bool is_enough = fits(jobspec);
        for (Group& group : groups)
            set_tried(group, 0);
        if (!is_enough)
            return std::nullopt;
        const Hosts& hosts = groups[first].all;
        need.candidates.insert(need.candidates.end(), hosts.begin(), hosts.end());
    }
    return need;
}

/// Given that the jobspec fits, leaves the fewest of the group with which it still does.
void Trial::reduce(const Jobspec& jobspec, Group& group) {
    std::size_t enough = group.tried;
    for (std::size_t least = 0; least < enough;) {
        const std::size_t middle = (least + enough) / 2;
        set_tried(group, middle);
        if (fits(jobspec))
            enough = middle;
        else
            least = middle + 1;
    }
    set_tried(group, enough);
}

void Trial::set_tried(Group& group, std::size_t count) {
    while (group.tried < std::min(count, group.unassumed.size()))
        occupancy_.set_drained(group.unassumed[group.tried++], false);
    while (group.tried > count)
        occupancy_.set_drained(group.unassumed[--group.tried], true);
}

Outcome Trial::match(const Jobspec& jobspec) {
    return matcher_.match(jobspec, occupancy_, brief_search);
}

} // namespace allot::plugin
