#include "matcher/search/exact/cover.hpp"

#include "matcher/search/exact/simplex.hpp"
#include "matcher/state/amounts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace allot::matching {
namespace {

constexpr double nearly_whole = 1e-6;

/// Branch and bound on the linear relaxation. Only the relaxation is in floating point: a cover is
/// added up in integers before it is returned.
class CoverSearch {
public:
    CoverSearch(std::span<const Supply> supplies, const Pattern& demand, Work& work)
        : supplies_(supplies), demand_(demand), work_(work) {
        for (std::size_t supply = 0; supply < supplies.size(); ++supply) {
            // With only one way to fill them, there is nothing to decide about these bins.
            const bool fixed = supplies[supply].patterns.size() == 1;
            start_.emplace_back(supplies[supply].patterns.size(),
                                fixed ? supplies[supply].bins : 0);
            for (std::size_t pattern = 0; !fixed && pattern < start_.back().size(); ++pattern)
                variables_.push_back({supply, pattern});
        }
    }

    std::optional<Cover> run() {
        if (Cover cover = start_; complete(cover))
            return cover;
        if (variables_.empty())
            return std::nullopt;
        Simplex relaxation = relax();
        do {
            while (relaxation.solve()) {
                if (Cover cover = rounded_down(relaxation); complete(cover))
                    return cover;
                branch(relaxation);
            }
        } while (backtrack(relaxation));
        return std::nullopt;
    }

private:
    struct Variable {
        std::size_t supply, pattern;
    };
    /// First the variable is above `split`, then it is not.
    struct Branch {
        std::size_t variable;
        double lower, split, upper;
        bool is_second = false;
    };

    const Pattern& pattern_of(Variable variable) const {
        return supplies_[variable.supply].patterns[variable.pattern];
    }

    static void subtract(Pattern& left, const Pattern& pattern, Amount times) {
        for (std::size_t at = 0; at < left.size(); ++at)
            left[at] -= std::min(left[at], capped_product(pattern[at], times));
    }

    Pattern left_after(const Cover& cover) const {
        Pattern left = demand_;
        for (std::size_t supply = 0; supply < cover.size(); ++supply)
            for (std::size_t pattern = 0; pattern < cover[supply].size(); ++pattern)
                if (cover[supply][pattern] > 0)
                    subtract(left, supplies_[supply].patterns[pattern], cover[supply][pattern]);
        return left;
    }

    /// A row for each demand, scaled to its largest entry, and then one for each supply.
    Simplex relax() const {
        const Pattern left = left_after(start_);
        std::vector<double> scales(left.size(), 1);
        for (const Variable variable : variables_)
            for (std::size_t row = 0; row < left.size(); ++row)
                scales[row] =
                    std::max(scales[row], double(std::min(pattern_of(variable)[row], left[row])));
        std::vector<double> limits;
        for (std::size_t row = 0; row < left.size(); ++row)
            limits.push_back(-double(left[row]) / scales[row]);

        std::vector<Simplex::Column> columns;
        for (const Variable variable : variables_) {
            const auto bins = double(supplies_[variable.supply].bins);
            if (variable.pattern == 0)
                limits.push_back(bins);
            // Costs that never tie keep the simplex method from going round in circles.
            const double noise = std::fmod(double(columns.size()) * std::numbers::phi, 1) / 1024;
            const double cost = 1 + double(variable.supply) / double(supplies_.size()) + noise;
            columns.push_back({{{limits.size() - 1, 1}}, cost, 0, bins});
            for (std::size_t row = 0; row < left.size(); ++row)
                if (const Amount taken = std::min(pattern_of(variable)[row], left[row]); taken > 0)
                    columns.back().entries.push_back({row, -double(taken) / scales[row]});
        }
        return {std::move(columns), std::move(limits), work_};
    }

    Cover rounded_down(const Simplex& relaxation) const {
        Cover cover = start_;
        for (std::size_t index = 0; index < variables_.size(); ++index)
            cover[variables_[index].supply][variables_[index].pattern] =
                Amount(relaxation.value(index) + nearly_whole);
        return cover;
    }

    /// Gives each spare bin the pattern that takes the largest share of what is left.
    bool complete(Cover& cover) const {
        Pattern left = left_after(cover);
        for (std::size_t supply = 0; supply < cover.size(); ++supply) {
            const std::span<const Pattern> patterns = supplies_[supply].patterns;
            Amount spare =
                supplies_[supply].bins - std::reduce(cover[supply].begin(), cover[supply].end());
            if (spare < 0)
                return false;
            work_.spend(1 + patterns.size() / 16);
            while (spare > 0 && !patterns.empty()) {
                work_.spend(1 + patterns.size() * left.size() / 8);
                const auto best = std::ranges::max_element(
                    patterns, {}, [&](const Pattern& pattern) { return share(pattern, left); });
                if (share(*best, left) == 0)
                    break;
                const Amount times = std::clamp<Amount>(times_within(*best, left), 1, spare);
                subtract(left, *best, times);
                cover[supply][best - patterns.begin()] += times;
                spare -= times;
            }
        }
        return std::ranges::all_of(left, [](Amount amount) { return amount == 0; });
    }

    static double share(const Pattern& pattern, const Pattern& left) {
        double sum = 0;
        for (std::size_t at = 0; at < left.size(); ++at)
            if (left[at] > 0)
                sum += double(std::min(pattern[at], left[at])) / double(left[at]);
        return sum;
    }

    static Amount times_within(const Pattern& pattern, const Pattern& left) {
        Amount times = plenty;
        for (std::size_t at = 0; at < left.size(); ++at)
            if (left[at] > 0 && pattern[at] > 0)
                times = std::min(times, left[at] / pattern[at]);
        return times;
    }

    /// Rounds up the variable that is nearest to the next whole number.
    void branch(Simplex& relaxation) {
        std::optional<std::size_t> best;
        double largest = nearly_whole;
        for (std::size_t index = 0; index < variables_.size(); ++index) {
            const double value = relaxation.value(index);
            if (const double part = value - std::floor(value + nearly_whole); part > largest) {
                largest = part;
                best = index;
            }
        }
        if (!best)
            throw OutOfWork{}; // Whole numbers that are no cover: the amounts are too fine.
        const Simplex::Column& column = relaxation.column(*best);
        path_.push_back({*best, column.lower, std::floor(relaxation.value(*best)), column.upper});
        relaxation.set_bounds(*best, path_.back().split + 1, path_.back().upper);
    }

    bool backtrack(Simplex& relaxation) {
        for (; !path_.empty() && path_.back().is_second; path_.pop_back())
            relaxation.set_bounds(path_.back().variable, path_.back().lower, path_.back().upper);
        if (path_.empty())
            return false;
        path_.back().is_second = true;
        relaxation.set_bounds(path_.back().variable, path_.back().lower, path_.back().split);
        return true;
    }

    std::span<const Supply> supplies_;
    const Pattern& demand_;
    Work& work_;
    Cover start_;
    std::vector<Variable> variables_;
    std::vector<Branch> path_;
};

} // namespace

std::optional<Cover> find_cover(std::span<const Supply> supplies, const Pattern& demand,
                                Work& work) {
    return CoverSearch(supplies, demand, work).run();
}

} // namespace allot::matching
