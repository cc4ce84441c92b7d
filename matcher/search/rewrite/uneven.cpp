#include "matcher/search/rewrite/uneven.hpp"

#include "matcher/state/amounts.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

namespace allot::matching {
namespace {

[[noreturn]] void refuse(std::string_view why) {
    throw InputError(fmt::format("'uneven' {}", why));
}

bool is_pool(const Cluster& cluster, const Request& request) {
    const std::optional<TypeId> type = cluster.find_type(request.type);
    return type ? cluster.types()[*type].is_pool() : !request.unit.empty();
}

int count_uneven(const Request& request) {
    if (request.count.is_range() || request.is_alternative())
        refuse("cannot be used together with ranges or xor_slot");
    int count = request.uneven ? 1 : 0;
    for (const Request& inner : request.with)
        count += count_uneven(inner);
    return count;
}

/// Equal but for the order of siblings.
bool are_alike(const Request& a, const Request& b) {
    const auto own = [](Request request) {
        request.with.clear();
        return request;
    };
    return std::ranges::is_permutation(a.with, b.with, are_alike) && own(a) == own(b);
}

/// Where `to`, which is like `from`, has the inner request that `from` has at `index`.
std::uint32_t counterpart(const Request& from, std::uint32_t index, const Request& to) {
    const auto is_like = [&](const Request& other) { return are_alike(from.with[index], other); };
    auto found = std::ranges::find_if(to.with, is_like);
    for (std::uint32_t earlier = 0; earlier < index; ++earlier)
        if (is_like(from.with[earlier]))
            found = std::find_if(found + 1, to.with.end(), is_like);
    return found - to.with.begin();
}

/// Returns the uneven request in `around`, which must have just one.
Request& find_uneven(Request& around) {
    const auto inner = std::ranges::find_if(around.with, count_uneven);
    if (inner->uneven)
        return *inner;
    if (!inner->is_slot() || inner->count.min != 1)
        refuse("belongs directly in a node, or in a slot of which the node has one");
    return find_uneven(*inner);
}

} // namespace

bool has_uneven(const std::vector<Request>& requests) {
    return std::ranges::any_of(requests, [](const Request& request) {
        return request.uneven || has_uneven(request.with);
    });
}

UnevenSpread::UnevenSpread(const Cluster& cluster, const Jobspec& even)
    : jobspec_(even), rest_index_(even.resources.size()) {
    std::optional<Request> rest;
    for (Request& node : jobspec_.resources) {
        const int marked = count_uneven(node);
        if (marked == 0 && is_pool(cluster, node))
            continue;
        if (node.type != "node" || node.uneven || marked != 1)
            refuse("must be on just one request in each top-level node, and only pools may stand "
                   "beside the nodes");
        Request& spread = find_uneven(node);
        nodes_ = capped_sum(nodes_, node.count.min);
        total_ = capped_sum(total_, capped_product(node.count.min, spread.count.min));
        spread.count = {};
        if (rest && !are_alike(*rest, spread))
            refuse("requests may differ in nothing but their counts");
        rest = spread;
    }
    if (!rest || (!rest->is_slot() && (!rest->with.empty() || rest->exclusive == false ||
                                       is_pool(cluster, *rest) || rest->share > 0)))
        refuse("is for a slot, or for something that is taken whole and has no 'with'");
    type_ = rest->type;
    rest->count = Count::exactly(total_ - nodes_);
    if (total_ > nodes_)
        jobspec_.resources.push_back(std::move(*rest));
}

std::string UnevenSpread::text() const {
    return fmt::format("{}[{}] over {} {}", type_, total_, nodes_, nodes_ == 1 ? "node" : "nodes");
}

void UnevenSpread::gather(Placement& placement) const {
    const std::vector<Match> matches = std::move(placement.matches);
    const auto is_the_rest = [&](const Match& match) {
        return match.parent == top_level && match.request == rest_index_;
    };
    std::vector<char> in_the_rest(matches.size());
    std::map<LocationId, MatchId> first_on_host;
    std::vector<const Request*> asked(matches.size());
    for (MatchId id = 0; id < matches.size(); ++id) {
        const Match& match = matches[id];
        const bool is_top = match.parent == top_level;
        asked[id] = &(is_top ? jobspec_.resources : asked[match.parent]->with)[match.request];
        in_the_rest[id] =
            is_top ? static_cast<char>(is_the_rest(match)) : in_the_rest[match.parent];
        if (asked[id]->uneven && in_the_rest[id] == 0)
            first_on_host[match.location] = id;
    }

    // The rest go last, since a parent must come before its children.
    std::vector<MatchId> moved_to(matches.size());
    // A node's own request may list the same inner requests in another order.
    std::vector<const Request*> in_node(matches.size());
    std::map<std::pair<const Request*, const Request*>, std::uint32_t> counterparts;
    placement.matches.clear();
    placement.matches.reserve(matches.size());
    for (const char last : {0, 1}) {
        for (MatchId id = 0; id < matches.size(); ++id) {
            if (in_the_rest[id] != last)
                continue;
            moved_to[id] = placement.matches.size();
            Match& match = placement.matches.emplace_back(matches[id]);
            if (is_the_rest(match)) {
                const Match& first = matches[first_on_host.at(match.location)];
                in_node[id] = asked[first_on_host.at(match.location)];
                match.parent = first.parent;
                match.request = first.request;
                match.label = first.label;
            } else if (last == 1) {
                const Request& around = *in_node[match.parent];
                const auto [known, is_new] = counterparts.try_emplace({asked[id], &around});
                if (is_new)
                    known->second = counterpart(*asked[match.parent], match.request, around);
                match.request = known->second;
                in_node[id] = &around.with[match.request];
            }
            if (match.parent != top_level)
                match.parent = moved_to[match.parent];
        }
    }
}

} // namespace allot::matching
