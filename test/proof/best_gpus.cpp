#include "test/proof/best_gpus.hpp"

#include "test/proof/exhaust.hpp"

#include <algorithm>
#include <map>

namespace allot::proof {
namespace {

/// Whether `is_better` holds for `chosen` with some `count` more of `open`.
template <class IsBetter>
bool any_subset(const Set& chosen, Set open, std::size_t count, const IsBetter& is_better) {
    if (count == 0)
        return is_better(chosen);
    return std::ranges::any_of(members(open), [&](int gpu) {
        return any_subset(Set(chosen).set(gpu), open.reset(gpu), count - 1, is_better);
    });
}

const Need& need_of(const Choice& job, const Picks& picks, int pick) {
    const int parent = picks[pick].parent;
    const std::vector<Need>& list = parent == outside ? job : need_of(job, picks, parent).with;
    return *std::ranges::find(list, picks[pick].request, &Need::index);
}

/// The GPUs that nobody uses, apart from the vertices that hold `pick`.
Set free_beside(const Tree& tree, Load load, const Picks& picks, int pick) {
    Set around;
    for (int at = picks[pick].parent; at != outside; at = picks[at].parent)
        around.set(picks[at].vertex);
    for (const Pick& other : picks)
        if (!around[other.vertex])
            add_to_load(tree, other, load);
    return tree.of_type("gpu") & tree.up() & ~load.used;
}

} // namespace

std::string better_gpus(const Tree& tree, const Load& load, const Jobspec& jobspec,
                        const Limits& limits, const Choice& job, const Picks& picks) {
    if (first_range(job) != nullptr)
        return "";
    Set touched;
    std::map<int, std::pair<int, Set>> sets; // by parent: one of the picks, and all their GPUs
    for (int at = 0; at < static_cast<int>(picks.size()); ++at) {
        const Pick& pick = picks[at];
        if (pick.use != Use::slot)
            touched |= touched_by(tree, pick.vertex, pick.use == Use::whole);
        if (pick.use == Use::whole && tree[pick.vertex].type == "gpu" && pick.parent != outside)
            sets[pick.parent] = {at, Set(sets[pick.parent].second).set(pick.vertex)};
    }

    const auto is_linked = [&](const auto& set) { return are_linked(tree, set.second.second); };
    const Limits as_near =
        limits.as_few_hops_as(touched).nearer_than(limits.near_count(touched) + 1);
    if (!std::ranges::all_of(sets, is_linked) && fits(tree, load, as_near.linking_gpus(), job))
        return "all sets of GPUs could be linked";

    if (jobspec.within == "socket" || jobspec.near == "socket")
        return "";
    for (const auto& [parent, set] : sets) {
        const int pick = set.first;
        const Set& gpus = set.second;
        const Set free = free_beside(tree, load, picks, pick) | gpus;
        // What a single GPU breaks up depends on which others the job takes, before or after it.
        const bool is_alone = (tree.of_type("gpu") & tree.up() & ~load.used & ~free &
                               tree.below(tree.location_of(picks[pick].vertex)))
                                  .none();
        const auto is_better = [&](const Set& others) {
            if (gpus.count() > 1)
                return rank_of(tree, others) > rank_of(tree, gpus);
            return is_alone && bandwidth_to(tree, members(others).front(), free) <
                                   bandwidth_to(tree, picks[pick].vertex, free);
        };
        const Set open =
            free & need_of(job, picks, pick).suitable & tree.below(picks[parent].vertex);
        if (any_subset({}, open, gpus.count(), is_better))
            return "better GPUs are free: " + tree.path(picks[pick].vertex);
    }
    return "";
}

} // namespace allot::proof
