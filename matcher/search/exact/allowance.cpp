#include "matcher/search/exact/allowance.hpp"

#include <algorithm>

namespace allot::matching {

Allowance::Allowance(FootprintCounter& counter, Vertex vertex, const Footprint& ceiling)
    : counter_(counter), vertex_(vertex) {
    if (!counter.is_limited())
        return;
    const Footprint entering = counter.cost_of_entering(vertex);
    for (const measure::Id id : measure::all)
        if (counter.varies(id) && ceiling[id] != plenty)
            left_[id] = ceiling[id] - counter.now()[id] - entering[id];
    left_[measure::hosts] = std::min(left_[measure::hosts], counter.hosts_allowed_below(vertex));
}

bool Allowance::is_spent() const {
    return std::ranges::min(left_) < 0;
}

void Allowance::divide_among(std::span<const Vertex> bins) {
    if (!counter_.is_limited())
        return;
    Footprint total{};
    for (const Vertex bin : bins)
        std::ranges::transform(total, most_for(bin), total.begin(), capped_sum);
    for (const measure::Id id : measure::all)
        if (total[id] > left_[id])
            savings_.push_back({id, total[id] - left_[id]});
}

Footprint Allowance::most_for(Vertex bin) const {
    if (!counter_.is_limited())
        return no_limit;
    Footprint most = counter_.cost_of_subtree(bin);
    for (const measure::Id id : measure::all)
        most[id] = left_[id] == plenty ? plenty : std::min(most[id], left_[id]);
    return most;
}

Pattern Allowance::with_savings(Pattern demands) const {
    for (const Saving& saving : savings_)
        demands.push_back(saving.amount);
    return demands;
}

void Allowance::describe_bin(const Footprint& most, Pattern& most_of_each,
                             std::vector<Amount>& key) const {
    if (!counter_.is_limited())
        return;
    for (const Saving& saving : savings_) {
        most_of_each.push_back(std::min(most[saving.measure], saving.amount));
        key.insert(key.end(), {saving.measure, most_of_each.back()});
    }
    key.insert(key.end(), most.begin(), most.end());
    key.push_back(Amount(savings_.size()));
}

Footprint Allowance::ceiling_for(const Footprint& most, const Pattern& pattern) const {
    if (!counter_.is_limited())
        return no_limit;
    Footprint ceiling = counter_.cost_of_entering(vertex_);
    for (const measure::Id id : measure::all)
        ceiling[id] = capped_sum(ceiling[id] + counter_.now()[id], most[id]);
    for (auto saved = pattern.end() - std::ssize(savings_); const Saving& saving : savings_)
        ceiling[saving.measure] -= *saved++;
    return ceiling;
}

} // namespace allot::matching
