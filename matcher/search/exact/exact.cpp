#include "matcher/search/exact/exact.hpp"

#include "matcher/search/exact/frontier.hpp"
#include "matcher/search/links/gpu_choice.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace allot::matching {
namespace {

/// Each unplaced request that may or may not land on a vertex, and each demand on a bin, takes a
/// stack frame.
constexpr std::size_t most_open_choices = 512;

} // namespace

bool Exact::place(std::span<const Unplaced> all_unplaced, Scope scope) {
    const auto greedily = [&] { return greedy_.place(all_unplaced, scope) && is_within_ceiling(); };
    return bound_.totals_allow(all_unplaced, scope) &&
           (search_.partial.attempt(greedily) ||
            (bound_.allows(all_unplaced, scope) && search(all_unplaced, scope)));
}

bool Exact::place_below(Footprint ceiling, std::span<const Unplaced> all_unplaced, Vertex bin) {
    std::swap(ceiling, ceiling_);
    const bool placed = place(all_unplaced, {bin, true});
    ceiling_ = ceiling;
    return placed;
}

bool Exact::search(std::span<const Unplaced> all_unplaced, Scope scope) {
    if (!symmetry_)
        symmetry_.emplace(search_);
    return search_.partial.attempt([&] {
        Pending pending;
        for (const Unplaced& unplaced : all_unplaced)
            unfold(unplaced, scope, pending);
        return decide_landings(scope.vertex, std::move(pending)) && is_within_ceiling();
    });
}

/// Copies of a slot that lie at the scope have no choice, and give way to what they contain.
void Exact::unfold(const Unplaced& unplaced, Scope scope, Pending& pending) {
    const Step& step = search_.plan[unplaced.step];
    if (!step.is_slot() || !search_.targets.copy_lies_at(unplaced.step, scope.vertex)) {
        const bool may_land =
            scope.inclusive && search_.targets.include(unplaced.step, scope.vertex);
        (may_land ? pending.here : pending.below).push_back(unplaced);
        return;
    }
    for (Amount copy = 0; copy < unplaced.count; ++copy)
        unfold_contents(unplaced.step, search_.partial.open(unplaced, scope.vertex),
                        Search::inside(step, scope, scope.vertex), pending);
}

void Exact::unfold_contents(StepId step, MatchId match, Scope scope, Pending& pending) {
    for (const StepId child : search_.plan.children(search_.plan[step]))
        unfold({search_.plan.at(child, scope.vertex), match, search_.plan[child].count}, scope,
               pending);
}

/// At most one instance of an unplaced request lands on a vertex, since siblings keep apart. There
/// is a choice only where a type lies inside itself, as a switch may.
bool Exact::decide_landings(Vertex vertex, Pending pending) {
    const TypeSet further_down = search_.cluster_index.inside(vertex);
    while (!pending.here.empty()) {
        const Unplaced unplaced = pending.here.back();
        const Step& step = search_.plan[unplaced.step];
        pending.here.pop_back();
        const bool is_alone = unplaced.count == 1 && pending.here.empty() && pending.below.empty();
        // Nothing lies inside a pool, so the greedy search has already said all there is to say.
        const bool can_land = step.use != Use::drawn && (step.use != Use::whole || is_alone) &&
                              search_.partial.is_open_to(unplaced, vertex);
        if (!includes(further_down, step.names)) {
            if (!can_land || unplaced.count > 1)
                return false;
            if (step.use == Use::whole)
                return land_one(vertex, unplaced, pending);
            unfold_contents(unplaced.step, search_.partial.open(unplaced, vertex), {vertex},
                            pending);
            continue;
        }
        if (pending.here.size() > most_open_choices)
            throw OutOfWork{};
        search_.work.spend(pending.here.size() + pending.below.size());
        if (can_land && search_.partial.attempt([&] {
                Pending rest = pending;
                return land_one(vertex, unplaced, rest);
            }))
            return true;
        pending.below.push_back(unplaced);
    }
    return share_out(vertex, pending.below);
}

bool Exact::land_one(Vertex vertex, Unplaced unplaced, Pending& pending) {
    const MatchId match = search_.partial.open(unplaced, vertex);
    unfold_contents(unplaced.step, match, {vertex}, pending);
    if (--unplaced.count > 0)
        pending.below.push_back(unplaced);
    if (!decide_landings(vertex, std::move(pending)))
        return false;
    search_.partial.close(match);
    return true;
}

bool Exact::share_out(Vertex vertex, std::span<const Unplaced> all_unplaced) {
    if (all_unplaced.empty())
        return is_within_ceiling();
    for (std::size_t nth = 0; nth < all_unplaced.size() && search_.plan.requires_links(); ++nth)
        if (must_link(search_, search_.plan[all_unplaced[nth].step], vertex.location))
            return take_linked_gpus(vertex, all_unplaced, nth);
    Allowance allowance(search_.footprint, vertex, ceiling_);
    if (allowance.is_spent())
        return false;
    Demands demands(search_, *symmetry_, all_unplaced);
    std::vector<Vertex> bins;
    find_bins(vertex, demands, bins);
    if (bins.size() < 2)
        return !bins.empty() && place(demands.take(demands.totals()), {bins[0], true});

    allowance.divide_among(bins);
    const std::vector<Sort> sorts = sort_bins(std::move(bins), demands, allowance);
    std::vector<Supply> supplies;
    supplies.reserve(sorts.size());
    for (const Sort& sort : sorts)
        supplies.push_back({Amount(sort.bins.size()), *sort.patterns});
    const std::optional<Cover> cover =
        find_cover(supplies, allowance.with_savings(demands.totals()), search_.work);
    for (std::size_t index = 0; cover && index < sorts.size(); ++index)
        fill(sorts[index], (*cover)[index], demands, allowance);
    return cover.has_value();
}

/// Links run between bins, so each linked set is tried before the rest is shared out.
bool Exact::take_linked_gpus(Vertex vertex, std::span<const Unplaced> all_unplaced,
                             std::size_t nth) {
    const Unplaced set = all_unplaced[nth];
    std::vector<Unplaced> rest(all_unplaced.begin(), all_unplaced.end());
    rest.erase(rest.begin() + Amount(nth));
    return offer_to(search_, set, {vertex}).any_linked(set.count, search_.work, [&](GpuSet gpus) {
        return search_.partial.attempt([&] {
            add_gpus(search_, set, vertex.location, gpus);
            return share_out(vertex, rest);
        });
    });
}

void Exact::find_bins(Vertex vertex, const Demands& demands, std::vector<Vertex>& bins) {
    const auto visit = [&](Vertex child) {
        search_.work.spend(1 + demands.size() / 4);
        // What a vertex adds to the footprint, it adds once, so all that lands in it is one matter.
        if (search_.footprint.counts(child))
            return bins.push_back(child);
        for (std::size_t demand = 0; demand < demands.size(); ++demand)
            if (search_.targets.include(demands.step(demand), child) &&
                bound_.room_at(demands.step(demand), child).instances > 0)
                return bins.push_back(child);
        find_bins(child, demands, bins);
    };
    bool parts_matter = false;
    for (std::size_t demand = 0; demand < demands.size() && !parts_matter; ++demand) {
        const bits::Word* mask = search_.targets.on(demands.step(demand), vertex.location);
        parts_matter = mask != nullptr && bits::any(mask, vertex.part + 1, search_.end_of(vertex));
    }
    for (Vertex child{vertex.location, vertex.part + 1};
         parts_matter && child.part < search_.end_of(vertex); child.part = search_.end_of(child))
        visit(child);
    if (vertex.part == 0)
        for (LocationId child = vertex.location + 1;
             child < search_.cluster.location(vertex.location).end;
             child = search_.cluster.location(child).end)
            visit({child, 0});
}

/// Bins that differ but take the same patterns are one sort too. Sorts are in the policy's order.
std::vector<Exact::Sort> Exact::sort_bins(std::vector<Vertex> bins, Demands& demands,
                                          const Allowance& allowance) {
    if (search_.policy == Policy::pack)
        std::ranges::stable_sort(
            bins, {}, [&](Vertex bin) { return search_.classes().of(bin.location).rank(); });
    std::vector<Amount> signatures;
    signatures.reserve(bins.size());
    for (const Vertex bin : bins)
        signatures.push_back(symmetry_->signature_of(bin));
    demands.measure_in_grains(*symmetry_);
    const Pattern totals = demands.totals();

    const auto by_content = [](const auto* a, const auto* b) { return *a < *b; };
    using ByPatterns = std::map<const std::vector<Pattern>*, std::size_t, decltype(by_content)>;
    std::map<Footprint, ByPatterns> by_patterns;
    std::map<Amount, std::size_t> by_signature;
    std::vector<Sort> sorts;
    for (std::size_t index = 0; index < bins.size(); ++index) {
        const auto [known, is_new] = by_signature.try_emplace(signatures[index]);
        if (is_new) {
            const auto* patterns =
                &patterns_of(bins[index], signatures[index], demands, totals, allowance);
            const Footprint most = allowance.most_for(bins[index]);
            known->second = by_patterns[most].try_emplace(patterns, sorts.size()).first->second;
            if (known->second == sorts.size())
                sorts.push_back({{}, patterns, most});
        }
        sorts[known->second].bins.push_back(bins[index]);
    }
    return sorts;
}

const std::vector<Pattern>& Exact::patterns_of(Vertex vertex, Amount signature,
                                               const Demands& demands, const Pattern& totals,
                                               const Allowance& allowance) {
    const Scope scope{vertex, true};
    Bin bin;
    Symmetry::Key key{signature};
    for (std::size_t demand = 0; demand < demands.size(); ++demand) {
        const Amount room = bound_.room(demands.step(demand), scope).instances;
        bin.most.push_back(std::min(totals[demand], room / demands.grain(demand)));
        key.push_back(bin.most.back());
        if (bin.most.back() > 0)
            demands.identify(demand, key);
    }
    const Footprint most = allowance.most_for(vertex);
    allowance.describe_bin(most, bin.most, key);
    search_.work.spend(4 + key.size());
    if (const auto known = frontiers_.find(key); known != frontiers_.end())
        return known->second;
    if (bin.most.size() - std::ranges::count(bin.most, 0) > most_open_choices)
        throw OutOfWork{};

    bin.may_fit = [&](const Pattern& pattern) {
        return bound_.totals_allow(demands.peek(pattern), scope);
    };
    bin.fits = [&](const Pattern& pattern) {
        const Footprint ceiling = allowance.ceiling_for(most, pattern);
        return search_.partial.probe(
            [&] { return place_below(ceiling, demands.peek(pattern), vertex); });
    };
    return frontiers_.emplace(std::move(key), frontier_of(bin)).first->second;
}

void Exact::fill(const Sort& sort, const std::vector<Amount>& uses, Demands& demands,
                 const Allowance& allowance) {
    auto bin = sort.bins.begin();
    for (std::size_t index = uses.size(); index-- > 0;) {
        const Pattern& pattern = (*sort.patterns)[index];
        for (Amount use = 0; use < uses[index]; ++use) {
            const std::vector<Unplaced> part = demands.take(pattern);
            if (part.empty())
                break;
            if (!place_below(allowance.ceiling_for(sort.most, pattern), part, *bin++))
                throw std::logic_error("a bin does not take a pattern that its twin took");
        }
    }
}

} // namespace allot::matching
