#include "test/proof/checker.hpp"

#include "test/proof/exhaust.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::proof {
namespace {

struct Broken : std::runtime_error {
    using std::runtime_error::runtime_error;
};

Use use_for(const Need& need) {
    constexpr Use by_kind[] = {Use::shared, Use::whole, Use::drawn, Use::slot};
    return by_kind[static_cast<int>(need.kind)];
}

const Need* first_range(const std::vector<Need>& needs) {
    for (const Need& need : needs) {
        if (need.request->count.max > need.count)
            return &need;
        if (const Need* inner = first_range(need.with))
            return inner;
    }
    return nullptr;
}

class Checker {
public:
    Checker(const Tree& tree, const Load& load, const Picks& picks)
        : tree_(tree), load_(load), picks_(picks) {}

    void check(const Choice& job) {
        check_list(job, outside, outside);
        for (int pick = 0; pick < size(); ++pick)
            if (picks_[pick].use != Use::slot)
                check_against_others(pick);
        check_pools();
        for (const Range& range : ranges_)
            check_cannot_grow(range);
        check_first_range(job);
    }

private:
    /// A count that has stopped short of its maximum.
    struct Range {
        const Need* need;
        int parent;
        int scope;
        std::int64_t count;
        std::int64_t next;
    };

    int size() const { return static_cast<int>(picks_.size()); }

    void require(bool holds, const char* rule, int pick) const {
        if (!holds)
            throw Broken(fmt::format("{}: {}", rule, tree_.path(picks_[pick].vertex)));
    }

    bool descends(int pick, int ancestor) const {
        while (pick != outside && pick != ancestor)
            pick = picks_[pick].parent;
        return pick == ancestor;
    }

    void check_list(const std::vector<Need>& needs, int parent, int scope) {
        std::vector<std::int64_t> totals(needs.size());
        Set siblings;
        for (int at = parent + 1; at < size(); ++at) {
            const Pick& pick = picks_[at];
            if (pick.parent != parent)
                continue;
            const auto need = std::ranges::find(needs, pick.request, &Need::index);
            require(need != needs.end(), "rule 9, not asked for or not the first that fits", at);
            require(pick.use == use_for(*need), "rule 3, held in the wrong way", at);
            totals[need - needs.begin()] += pick.use == Use::drawn ? pick.amount : 1;
            if (pick.use == Use::slot) {
                check_copy(*need, at, scope);
                continue;
            }
            check_vertex(*need, at, scope);
            if (pick.use != Use::drawn) {
                require(!siblings[pick.vertex], "rule 4, matched twice in one list", at);
                siblings.set(pick.vertex);
            }
        }
        for (std::size_t at = 0; at < needs.size(); ++at)
            check_total(needs[at], totals[at], parent, scope);
    }

    void check_vertex(const Need& need, int at, int scope) {
        const Pick& pick = picks_[at];
        require(tree_[pick.vertex].type == need.request->type, "rule 1, of the wrong type", at);
        require(tree_.below(scope)[pick.vertex], "rule 1, outside the enclosing match", at);
        require(need.suitable[pick.vertex], "rule 8, down or ruled out", at);
        require(pick.use != Use::drawn || pick.amount > 0, "rule 2, nothing drawn", at);
        check_list(need.with, at, pick.vertex);
    }

    void check_copy(const Need& slot, int copy, int scope) {
        require(picks_[copy].label == slot.request->label, "rule 5, wrongly labelled", copy);
        Set contents;
        for (int pick = copy + 1; pick < size(); ++pick)
            if (picks_[pick].use != Use::slot && descends(pick, copy))
                contents.set(picks_[pick].vertex);
        require((contents & ~tree_.subtree(picks_[copy].vertex)).none(),
                "rule 6, a copy is not where it is said to be", copy);
        const std::vector<int> places = places_for_copy(tree_, slot, scope);
        const auto place = std::ranges::find_if(
            places, [&](int one) { return (contents & ~tree_.below(one)).none(); });
        require(place != places.end(), "rule 6, a copy does not stay together", copy);
        check_list(slot.with, copy, *place);
    }

    void check_total(const Need& need, std::int64_t total, int parent, int scope) {
        const std::int64_t count = total / need.scale;
        if (total % need.scale != 0 || !accepts(need.request->count, count))
            throw Broken(fmt::format("rule {}, the wrong count: {} of {} below '{}'",
                                     need.kind == Need::Kind::pool ? 2 : 1, total,
                                     need.request->type, tree_.path(scope)));
        if (const auto next = next_accepted(need.request->count, count))
            ranges_.push_back({&need, parent, scope, count, *next});
    }

    void check_against_others(int at) const {
        const Pick& pick = picks_[at];
        const bool whole = pick.use == Use::whole;
        const Set claimed = whole ? tree_.subtree(pick.vertex) : Set().set(pick.vertex);
        require((claimed & load_.drained).none(), "drained", at);
        require((claimed & (whole ? load_.used : load_.whole)).none(),
                "rule 3, in use by another job", at);
        for (int other = 0; other < size(); ++other) {
            if (other == at || picks_[other].use == Use::slot || !claimed[picks_[other].vertex])
                continue;
            require(!whole || descends(other, at), "rule 3, used again while held whole", at);
            require(tree_[picks_[other].vertex].type != "node" ||
                        picks_[other].vertex != pick.vertex,
                    "rule 5, a node matched twice", at);
        }
    }

    void check_pools() const {
        std::vector<std::int64_t> drawn = load_.drawn;
        for (int at = 0; at < size(); ++at) {
            const Pick& pick = picks_[at];
            if (pick.use != Use::drawn)
                continue;
            drawn[pick.vertex] += pick.amount;
            require(drawn[pick.vertex] <= tree_.capacity(pick.vertex), "rule 2, overdrawn", at);
        }
    }

    void check_cannot_grow(const Range& range) const {
        Load load = load_;
        Start start{range.scope};
        for (int at = 0; at < size(); ++at) {
            const Pick& pick = picks_[at];
            if (pick.use == Use::slot || descends(range.parent, at))
                continue;
            add_to_load(tree_, pick, load);
            if (tree_[pick.vertex].type == "node")
                start.nodes.set(pick.vertex);
            if (pick.parent == range.parent)
                start.siblings.set(pick.vertex);
        }
        std::vector<Need> more{*range.need};
        more.front().count = range.next - range.count;
        if (fits(tree_, load, more, start))
            throw Broken(fmt::format("rule 7, room to grow: {} from {} to {} below '{}'",
                                     range.need->request->type, range.count, range.next,
                                     tree_.path(range.scope)));
    }

    /// With no range before it, a top-level range owes nothing to where the rest was put.
    void check_first_range(const Choice& job) const {
        const auto range = std::ranges::find(ranges_, first_range(job), &Range::need);
        if (range == ranges_.end() || range->parent != outside)
            return;
        Choice larger = job;
        larger[range->need - job.data()].count = range->next;
        if (fits(tree_, load_, larger))
            throw Broken(fmt::format("rule 7, another placement has more: {} from {} to {}",
                                     range->need->request->type, range->count, range->next));
    }

    const Tree& tree_;
    const Load& load_;
    const Picks& picks_;
    std::vector<Range> ranges_;
};

} // namespace

std::string broken_rule(const Tree& tree, const Load& load, const Choice& job, const Picks& picks) {
    try {
        Checker(tree, load, picks).check(job);
        return "";
    } catch (const Broken& broken) {
        return broken.what();
    }
}

void add_to_load(const Tree& tree, const Pick& pick, Load& load) {
    if (pick.use == Use::slot)
        return;
    if (pick.use == Use::whole)
        load.whole |= tree.subtree(pick.vertex);
    if (pick.use == Use::drawn)
        load.drawn[pick.vertex] += pick.amount;
    load.used.set(pick.vertex);
    load.used |= load.whole;
}

} // namespace allot::proof
