#include "matcher/search/exact/frontier.hpp"

#include <algorithm>
#include <iterator>

namespace allot::matching {
namespace {

/// Fixes one demand after another. Taking more of a demand only ever shrinks what fits of the later
/// ones, so where two amounts of it leave the same, all between them are skipped. That is what
/// makes a demand for billions of bytes as cheap as one for a few cores.
class FrontierWalk {
public:
    explicit FrontierWalk(const Bin& bin) : bin_(bin), trial_(bin.most.size()) {
        for (std::size_t demand = 0; demand < bin.most.size(); ++demand)
            if (bin.most[demand] > 0)
                order_.push_back(demand);
        std::ranges::stable_sort(order_, {}, [&](std::size_t demand) { return bin.most[demand]; });
    }

    std::vector<Pattern> run() { return order_.empty() ? Patterns{} : from(0); }

private:
    /// Sorted; the demands that are already fixed are 0 in them.
    using Patterns = std::vector<Pattern>;

    /// The frontier of the demands from `level` on, given the earlier ones in `trial_`, which fit.
    Patterns from(std::size_t level) {
        const std::size_t demand = order_[level];
        Pattern each_alone(trial_.size());
        for (const std::size_t later : std::span(order_).subspan(level))
            each_alone[later] = most_that_fits(later);
        if (level + 1 == order_.size() || fits_beside_trial(each_alone))
            return {each_alone}; // They do not compete.

        const Amount most = each_alone[demand];
        Patterns found;
        const Patterns at_most = rest_with(level, most);
        if (most > 0)
            collect(level, {0, rest_with(level, 0)}, {most, at_most}, found);
        keep(demand, most, at_most, {}, found);
        std::ranges::sort(found);
        return found;
    }

    bool fits_beside_trial(Pattern pattern) const {
        std::ranges::transform(pattern, trial_, pattern.begin(), std::plus{});
        return bin_.fits(pattern);
    }

    Amount most_that_fits(std::size_t demand) {
        const auto by = [&](const auto& test) {
            return [&](Amount amount) {
                trial_[demand] = amount;
                return test(trial_);
            };
        };
        const Amount bound = largest_that(0, bin_.most[demand], by(bin_.may_fit));
        const Amount most = largest_that(0, bound, by(bin_.fits));
        trial_[demand] = 0;
        return most;
    }

    Patterns rest_with(std::size_t level, Amount amount) {
        trial_[order_[level]] = amount;
        Patterns rest = from(level + 1);
        trial_[order_[level]] = 0;
        return rest;
    }

    struct Slice {
        Amount amount;
        const Patterns& rest;
    };

    /// Finds the patterns that take at least `low`, and less than `high`, of this level's demand.
    void collect(std::size_t level, Slice low, Slice high, Patterns& found) {
        if (low.rest == high.rest)
            return;
        if (low.amount + 1 == high.amount)
            return keep(order_[level], low.amount, low.rest, high.rest, found);
        const Amount amount = low.amount + (high.amount - low.amount) / 2;
        const Patterns rest = rest_with(level, amount);
        collect(level, low, {amount, rest}, found);
        collect(level, {amount, rest}, high, found);
    }

    /// Keeps those of `rest` that do not also fit beside one more of the demand.
    static void keep(std::size_t demand, Amount amount, const Patterns& rest,
                     const Patterns& with_one_more, Patterns& found) {
        const std::size_t first = found.size();
        std::ranges::set_difference(rest, with_one_more, std::back_inserter(found));
        for (Pattern& pattern : std::span(found).subspan(first))
            pattern[demand] = amount;
    }

    const Bin& bin_;
    Pattern trial_;
    std::vector<std::size_t> order_;
};

} // namespace

std::vector<Pattern> frontier_of(const Bin& bin) {
    return FrontierWalk(bin).run();
}

} // namespace allot::matching
