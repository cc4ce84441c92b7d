#include "test/proof/exhaust.hpp"

#include <algorithm>
#include <map>
#include <utility>

// Plain backtracking, with no bound and no heuristic. It passes over a placement only if swapping
// two like things in it gives one that comes earlier: the vertices of one count, the copies of one
// slot, or two untouched subtrees that no request can tell apart.

namespace allot::proof {
namespace {

constexpr std::size_t most_unions = 256;

constexpr int step_limit = 200'000;

/// An amount to be drawn from some pools. Which of them gives what is left open to the end.
struct Demand {
    Set pools;
    std::int64_t amount;
};

/// One instance of a list of needs, partly met, and what remains to do after it.
struct Agenda {
    const std::vector<Need>* needs;
    int scope;
    const Agenda* then = nullptr;
    Set siblings;
    Set barred;                 ///< by the feeds of the copy around it
    std::size_t at = 0;         ///< the need in hand
    std::int64_t done = 0;      ///< how many of its count are placed
    int last = outside;         ///< where the latest of those went
    std::size_t last_feeds = 0; ///< and which feeds it had
};

struct Taken {
    Set whole;
    Set used;
    Set nodes;
    Set seen;    ///< used, or chosen to hold a copy
    Set touched; ///< by the job, apart from the pools that it draws on
};

class ExhaustiveSearch {
public:
    ExhaustiveSearch(const Tree& tree, const Load& load, const Limits& limits,
                     const std::vector<Need>& needs)
        : tree_(tree), load_(load), limits_(limits), shares_(load.drawn),
          nodes_(tree.of_type("node")), links_gpus_(limits.links_gpus()),
          twin_(tree.size(), outside) {
        find_twins(needs);
    }

    bool run(const std::vector<Need>& needs, const Start& start) {
        Set seen = load_.used | load_.drained;
        if (start.scope != outside)
            seen.set(start.scope);
        return solve({&needs, start.scope, nullptr, start.siblings},
                     {load_.whole, load_.used, start.nodes, seen | start.touched, start.touched});
    }

private:
    bool solve(Agenda agenda, const Taken& taken) {
        if (++steps_ > step_limit)
            throw TooLarge();
        if (!limits_.allow(taken.touched))
            return false;
        if (agenda.at == agenda.needs->size())
            return agenda.then != nullptr ? solve(*agenda.then, taken)
                                          : can_draw_within_limits(taken);
        const Need& need = (*agenda.needs)[agenda.at];
        if (agenda.done == need.count)
            return (!links_gpus_ || need.request->type != "gpu" ||
                    are_linked(tree_, agenda.siblings & tree_.of_type("gpu"))) &&
                   solve({agenda.needs, agenda.scope, agenda.then, agenda.siblings, agenda.barred,
                          agenda.at + 1},
                         taken);
        if (need.kind == Need::Kind::pool)
            return try_pools(need, agenda, taken);
        ++agenda.done;
        if (need.kind == Need::Kind::share)
            return try_shares(need, agenda, taken);
        return need.kind == Need::Kind::slot ? try_places(need, agenda, taken)
                                             : try_vertices(need, agenda, taken);
    }

    bool try_pools(const Need& need, Agenda agenda, const Taken& taken) {
        if (need.request->takes_all &&
            (need.suitable & tree_.below(tree_.location_of(agenda.scope)) & load_.used).any())
            return false;
        agenda.done = need.count;
        demands_.push_back(
            {need.suitable & tree_.below(agenda.scope) & ~load_.drained & ~agenda.barred,
             need.count * need.scale});
        const bool solved = can_draw(taken) && solve(agenda, taken);
        demands_.pop_back();
        return solved;
    }

    bool try_places(const Need& slot, const Agenda& agenda, const Taken& taken) {
        for (const int place : places_for_copy(tree_, slot, agenda.scope)) {
            if (place < agenda.last || (place != agenda.scope && repeats_a_twin(place, taken)))
                continue;
            if (slot.is_apart && agenda.siblings[place])
                continue;
            Agenda rest = agenda;
            rest.last = place;
            if (slot.is_apart)
                rest.siblings.set(place);
            Taken next = taken;
            if (place != outside)
                next.seen.set(place);
            for (; rest.last_feeds < slot.barred_by_feeds.size(); ++rest.last_feeds)
                if (solve({&slot.with,
                           place,
                           &rest,
                           {},
                           agenda.barred | slot.barred_by_feeds[rest.last_feeds]},
                          next))
                    return true;
        }
        return false;
    }

    bool try_vertices(const Need& need, const Agenda& agenda, const Taken& taken) {
        const Set barred =
            agenda.siblings | taken.nodes | taken.whole | load_.drained | agenda.barred;
        for (const int vertex : members(need.suitable & tree_.below(agenda.scope) & ~barred)) {
            if (vertex < agenda.last || repeats_a_twin(vertex, taken))
                continue;
            Agenda rest = agenda;
            rest.last = vertex;
            rest.siblings.set(vertex);
            if (need.kind == Need::Kind::whole ? hold_whole(need, vertex, rest, taken)
                                               : share(need, vertex, rest, taken))
                return true;
        }
        return false;
    }

    bool try_shares(const Need& need, const Agenda& agenda, const Taken& taken) {
        const Set barred = taken.whole | load_.drained | agenda.barred;
        for (const int gpu : members(need.suitable & tree_.below(agenda.scope) & ~barred)) {
            if (shares_[gpu] + need.request->share > whole_gpu || repeats_a_twin(gpu, taken))
                continue;
            shares_[gpu] += need.request->share;
            const bool solved = share(need, gpu, agenda, taken);
            shares_[gpu] -= need.request->share;
            if (solved)
                return true;
        }
        return false;
    }

    bool share(const Need& need, int vertex, const Agenda& rest, Taken taken) {
        taken.touched |= touched_by(tree_, vertex, false);
        taken.used.set(vertex);
        taken.seen.set(vertex);
        taken.nodes[vertex] = nodes_[vertex];
        return solve({&need.with, vertex, &rest, {}, rest.barred}, taken);
    }

    bool hold_whole(const Need& need, int vertex, const Agenda& rest, Taken taken) {
        const Set all = tree_.subtree(vertex);
        if ((all & (taken.used | load_.drained)).any() || !fits_alone(need, vertex))
            return false;
        taken.touched |= touched_by(tree_, vertex, true);
        taken.whole |= all;
        taken.used |= all;
        taken.seen |= all;
        return solve(rest, taken);
    }

    /// Nothing else enters a vertex that is held whole, so its inside is a question of its own.
    bool fits_alone(const Need& need, int vertex) {
        if (need.with.empty())
            return true;
        const auto [known, is_new] = fits_alone_.try_emplace({&need, vertex});
        if (is_new) {
            std::vector<Demand> outer;
            outer.swap(demands_);
            Limits limits = std::exchange(limits_, {});
            known->second = solve({&need.with, vertex}, {.seen = Set().set(vertex)});
            limits_ = std::move(limits);
            outer.swap(demands_);
        }
        return known->second;
    }

    /// Tries with and without each pool that would make the job touch more.
    bool can_draw_within_limits(Taken taken) {
        if (++steps_ > step_limit)
            throw TooLarge();
        if (!limits_.allow(taken.touched) || !can_draw(taken))
            return false;
        Set open;
        for (const Demand& demand : demands_)
            open |= demand.pools & ~taken.whole & ~taken.touched;
        Set with_all = taken.touched;
        for (const int pool : members(open))
            with_all |= touched_by(tree_, pool, false);
        if (limits_.allow(with_all))
            return true;
        const int pool = members(open).front();
        Taken without = taken;
        without.whole.set(pool);
        taken.touched |= touched_by(tree_, pool, false);
        return can_draw_within_limits(taken) || can_draw_within_limits(without);
    }

    /// Hall's theorem: the demands can be met unless some of them together want more than is left
    /// in all the pools open to them. Demands with no pool in common need not be tried together.
    bool can_draw(const Taken& taken) const {
        std::vector<Set> unions{Set()};
        for (std::size_t at = 0; at < unions.size(); ++at)
            for (const Demand& demand : demands_) {
                const Set wider = unions[at] | demand.pools;
                if ((at == 0 || (unions[at] & demand.pools).any()) &&
                    std::ranges::find(unions, wider) == unions.end())
                    unions.push_back(wider);
                if (unions.size() > most_unions)
                    throw TooLarge();
            }
        return std::ranges::all_of(unions, [&](const Set& pools) {
            std::int64_t spare = 0;
            for (const int pool : members(pools & ~taken.whole))
                spare += tree_.capacity(pool) - load_.drawn[pool];
            for (const Demand& demand : demands_)
                if ((demand.pools & ~pools).none())
                    spare -= demand.amount;
            return spare >= 0;
        });
    }

    bool repeats_a_twin(int vertex, const Taken& taken) const {
        const auto unseen = [&](int top) { return (tree_.subtree(top) & taken.seen).none(); };
        for (; vertex != outside && unseen(vertex); vertex = tree_[vertex].parent)
            for (int twin = twin_[vertex]; twin != outside; twin = twin_[twin])
                if (unseen(twin))
                    return true;
        return false;
    }

    static void note_suitability(const std::vector<Need>& needs, std::vector<std::string>& looks) {
        for (const Need& need : needs) {
            for (std::size_t vertex = 0; vertex < looks.size(); ++vertex)
                looks[vertex] += need.suitable[vertex] ? 'y' : 'n';
            note_suitability(need.with, looks);
        }
    }

    void find_twins(const std::vector<Need>& needs) {
        std::vector<std::string> looks(tree_.size());
        note_suitability(needs, looks);
        for (int vertex = tree_.size() - 1; vertex > 0; --vertex) {
            looks[vertex] += tree_[vertex].type + std::to_string(tree_[vertex].size);
            looks[vertex] += limits_.own_hosts()[vertex] ? 'o' : '-';
            looks[vertex] += tree_[vertex].down ? 'd' : '-';
            looks[vertex] += wiring_of(tree_, vertex);
            looks[tree_[vertex].parent] += "(" + looks[vertex] + ")";
        }
        for (int vertex = 1; vertex < tree_.size(); ++vertex)
            for (int other = tree_[vertex].parent + 1; other < vertex; ++other)
                if (tree_[other].parent == tree_[vertex].parent && looks[other] == looks[vertex])
                    twin_[vertex] = other;
    }

    const Tree& tree_;
    const Load& load_;
    Limits limits_;
    std::vector<std::int64_t> shares_; ///< of each GPU, by this job and the others
    Set nodes_;
    bool links_gpus_;
    std::vector<int> twin_; ///< the nearest earlier sibling that looks the same to every need
    std::vector<Demand> demands_;
    std::map<std::pair<const Need*, int>, bool> fits_alone_;
    int steps_ = 0;
};

} // namespace

bool fits(const Tree& tree, const Load& load, const Limits& limits, const std::vector<Need>& needs,
          const Start& start) {
    return ExhaustiveSearch(tree, load, limits, needs).run(needs, start);
}

const Choice* first_that_fits(const Tree& tree, const Load& load, const Limits& limits,
                              const std::vector<Choice>& choices) {
    for (const Choice& choice : choices)
        if (fits(tree, load, limits, choice))
            return &choice;
    return nullptr;
}

} // namespace allot::proof
