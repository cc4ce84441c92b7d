#include "test/proof/checker.hpp"

#include "test/proof/exhaust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace allot::proof {
namespace {

struct Broken : std::runtime_error {
    using std::runtime_error::runtime_error;
};

Use use_for(const Need& need) {
    constexpr Use by_kind[] = {Use::shared, Use::whole, Use::drawn, Use::slot, Use::drawn};
    return by_kind[static_cast<int>(need.kind)];
}

class Checker {
public:
    Checker(const Tree& tree, const Load& load, const Limits& limits, const Picks& picks)
        : tree_(tree), load_(load), limits_(limits), picks_(picks) {
        for (const Pick& pick : picks)
            if (pick.use != Use::slot)
                touched_ |= touched_by(tree, pick.vertex, pick.use == Use::whole);
    }

    void check(const Choice& job) {
        check_list(job, outside, outside);
        for (int pick = 0; pick < size(); ++pick)
            if (picks_[pick].use != Use::slot)
                check_against_others(pick);
        check_pools();
        if (const char* limit = limits_.broken_by(touched_))
            throw Broken(limit);
        if (uneven_excess_ != 0)
            throw Broken("an uneven spread has the wrong total");
        for (const auto& [host, parts] : parts_of_all_)
            check_all_is_divided(host, parts);
        check_near(job);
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
                check_copy(*need, at, scope, siblings);
                continue;
            }
            check_vertex(*need, at, scope);
            if (need->request->nearest)
                check_nearest(*need, at);
            if (pick.use != Use::drawn) {
                require(!siblings[pick.vertex], "rule 4, matched twice in one list", at);
                siblings.set(pick.vertex);
            }
        }
        if (limits_.links_gpus() && !are_linked(tree_, siblings & tree_.of_type("gpu")))
            throw Broken("rule 14, GPUs that are not linked: " + tree_.path(scope));
        for (std::size_t at = 0; at < needs.size(); ++at)
            check_total(needs[at], totals[at], parent, scope);
    }

    void check_vertex(const Need& need, int at, int scope) {
        const Pick& pick = picks_[at];
        require(tree_[pick.vertex].type == need.request->type, "rule 1, of the wrong type", at);
        require(tree_.below(scope)[pick.vertex], "rule 1, outside the enclosing match", at);
        require(need.suitable[pick.vertex], "rule 8, down or ruled out", at);
        require(pick.use != Use::drawn || pick.amount > 0, "rule 2, nothing drawn", at);
        require(need.kind != Need::Kind::share || pick.amount == need.request->share,
                "a share is split", at);
        check_list(need.with, at, pick.vertex);
    }

    void check_copy(const Need& slot, int copy, int scope, Set& siblings) {
        require(picks_[copy].label == slot.request->label, "rule 5, wrongly labelled", copy);
        Set contents;
        for (int pick = copy + 1; pick < size(); ++pick)
            if (picks_[pick].use != Use::slot && descends(pick, copy))
                contents.set(picks_[pick].vertex);
        require((contents & ~tree_.subtree(picks_[copy].vertex)).none(),
                "rule 6, a copy is not where it is said to be", copy);
        require(std::ranges::any_of(slot.barred_by_feeds,
                                    [&](const Set& barred) { return (contents & barred).none(); }),
                "rule 16, a pool does not feed the copy's nodes", copy);
        const std::vector<int> places = places_for_copy(tree_, slot, scope);
        const auto place = std::ranges::find_if(
            places, [&](int one) { return (contents & ~tree_.below(one)).none(); });
        require(place != places.end(), "rule 6, a copy does not stay together", copy);
        if (slot.is_apart) {
            require(!siblings[*place], "rule 13, two slots in one vertex", copy);
            siblings.set(*place);
        }
        check_list(slot.with, copy, *place);
    }

    void check_total(const Need& need, std::int64_t total, int parent, int scope) {
        if (need.request->takes_all && total >= need.scale) {
            parts_of_all_[tree_.location_of(picks_[parent].vertex)].push_back(total);
            return;
        }
        if (need.is_spread_unevenly && total >= 1) {
            uneven_excess_ += total - need.count;
            is_uneven_ = true;
            return;
        }
        const std::int64_t scale =
            need.kind == Need::Kind::share ? need.request->share : need.scale;
        const std::int64_t count = total / scale;
        if (total % scale != 0 || !accepts(need.request->count, count))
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
            const bool is_gpu = tree_[pick.vertex].type == "gpu";
            require(drawn[pick.vertex] <= (is_gpu ? whole_gpu : tree_.capacity(pick.vertex)),
                    "rule 2, overdrawn", at);
        }
    }

    /// What the job holds whole, apart from the vertices that a pick lies in.
    Set whole_beside(int at) const {
        Set whole;
        for (int other = 0; other < size(); ++other)
            if (picks_[other].use == Use::whole && !descends(at, other))
                whole |= tree_.subtree(picks_[other].vertex);
        return whole;
    }

    void check_all_is_divided(int host, const std::vector<std::int64_t>& parts) const {
        if (std::ranges::max(parts) - std::ranges::min(parts) > scale_of("MiB"))
            throw Broken("all of a pool is divided unequally: " + tree_.path(host));
        Load job;
        for (const Pick& pick : picks_)
            if (pick.vertex != host)
                add_to_load(tree_, pick, job);
        for (const int pool : members(tree_.of_type("memory") & tree_.below(host) & ~job.whole))
            if (!tree_.is_down(pool) && job.drawn[pool] != tree_.capacity(pool))
                throw Broken("some of a pool is left by a request for all: " + tree_.path(pool));
    }

    std::size_t distance(int from, int to) const {
        while (!tree_.subtree(from)[to])
            from = tree_[from].parent;
        return tree_.subtree(from).count();
    }

    /// No device that the slot could have instead is nearer to every one of its GPUs or cores.
    void check_nearest(const Need& need, int at) const {
        const Pick& device = picks_[at];
        Set siblings;
        for (const Pick& pick : picks_)
            if (pick.parent == device.parent && pick.use != Use::slot)
                siblings.set(pick.vertex);
        const Set gpus = siblings & tree_.of_type("gpu");
        const Set users = gpus.any() ? gpus : siblings & tree_.of_type("core");
        std::vector<int> others =
            members(need.suitable & tree_.below(picks_[device.parent].vertex) & ~siblings &
                    ~load_.whole & ~whole_beside(at));
        std::erase_if(others, [&](int other) {
            return !limits_.allow(touched_ | touched_by(tree_, other, false));
        });
        const auto is_nearest_to = [&](int user) {
            return std::ranges::none_of(others, [&](int other) {
                return distance(user, other) < distance(user, device.vertex);
            });
        };
        require(std::ranges::any_of(members(users), is_nearest_to), "a nearer device is free", at);
    }

    /// Ranges may grow into further zones, so only a job without any is held to the least. Nor is
    /// one whose feeds are chosen first.
    void check_near(const Choice& job) const {
        const auto is_fed = [](const Need& need) {
            return need.barred_by_feeds != std::vector{Set()};
        };
        if (first_range(job) != nullptr || std::ranges::any_of(job, is_fed))
            return;
        const auto fits_under = [&](const Limits& tighter) {
            const std::vector<Choice> spreads =
                is_uneven_ ? uneven_choices_of(job) : std::vector<Choice>{job};
            return first_that_fits(tree_, load_, tighter, spreads) != nullptr;
        };
        if (const int hops = limits_.hops_across(touched_);
            limits_.is_near_by_hops() && hops > 1 && fits_under(limits_.within_hops(hops - 1)))
            throw Broken(fmt::format("near, fewer hops would do: there are {}", hops));
        if (const int count = limits_.near_count(touched_);
            count > 1 && fits_under(limits_.as_few_hops_as(touched_).nearer_than(count)))
            throw Broken(fmt::format("near, fewer zones would do: {} are used", count));
    }

    void check_cannot_grow(const Range& range) const {
        // Such a range keeps to one of the sets of hosts that are all near enough to each other.
        if (limits_.limits_hops() &&
            (range.scope == outside || !tree_[tree_.location_of(range.scope)].is_host()))
            return;
        Load load = load_;
        Start start{.scope = range.scope, .touched = touched_};
        for (int at = 0; at < size(); ++at) {
            const Pick& pick = picks_[at];
            if (pick.use == Use::slot || descends(range.parent, at))
                continue;
            add_to_load(tree_, pick, load);
            if (tree_[pick.vertex].type == "node")
                start.nodes.set(pick.vertex);
            if (pick.parent == range.parent && pick.use != Use::drawn)
                start.siblings.set(pick.vertex);
        }
        std::vector<Need> more{*range.need};
        more.front().count = range.next - range.count;
        if (fits(tree_, load, limits_, more, start))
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
        if (fits(tree_, load_, limits_, larger))
            throw Broken(fmt::format("rule 7, another placement has more: {} from {} to {}",
                                     range->need->request->type, range->count, range->next));
    }

    const Tree& tree_;
    const Load& load_;
    const Limits& limits_;
    const Picks& picks_;
    Set touched_;
    bool is_uneven_ = false;
    std::int64_t uneven_excess_ = 0;
    std::map<int, std::vector<std::int64_t>> parts_of_all_; ///< by host
    std::vector<Range> ranges_;
};

} // namespace

std::string broken_rule(const Tree& tree, const Load& load, const Limits& limits, const Choice& job,
                        const Picks& picks) {
    try {
        Checker(tree, load, limits, picks).check(job);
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
