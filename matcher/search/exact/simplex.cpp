#include "matcher/search/exact/simplex.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace allot::matching {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double smallest_pivot = 1e-9;
constexpr double largest_harmless_violation = 1e-7;
/// So many multiplications take as long as a step elsewhere in the search.
constexpr std::size_t products_per_step = 16;

double dot(const double* row, const Simplex::Column& column) {
    double sum = 0;
    for (const Simplex::Entry& entry : column.entries)
        sum += row[entry.row] * entry.value;
    return sum;
}

} // namespace

Simplex::Simplex(std::vector<Column> columns, std::vector<double> limits, Work& work)
    : columns_(std::move(columns)), limits_(std::move(limits)), work_(work) {
    for (std::size_t row = 0; row < limits_.size(); ++row)
        columns_.push_back({{{row, 1}}, 0, 0, infinity});
    for (const Column& column : columns_)
        entries_ += column.entries.size();
    values_.resize(columns_.size());
    pivot_row_.resize(columns_.size());
    start_from_slacks();
}

void Simplex::set_bounds(std::size_t column, double lower, double upper) {
    columns_[column].lower = lower;
    columns_[column].upper = upper;
}

void Simplex::start_from_slacks() {
    const std::size_t rows = limits_.size();
    work_.spend(rows * rows);
    inverse_.assign(rows * rows, 0);
    is_basic_.assign(columns_.size(), false);
    basis_.clear();
    for (std::size_t row = 0; row < rows; ++row) {
        inverse_row(row)[row] = 1;
        basis_.push_back(columns_.size() - rows + row);
        is_basic_[basis_.back()] = true;
    }
    reduced_costs_.clear();
    for (const Column& column : columns_)
        reduced_costs_.push_back(column.cost);
}

bool Simplex::solve() {
    place_variables();
    for (bool restarted = false;;) {
        const std::size_t row = most_violated_row();
        if (row == none)
            return true;
        const Column& leaving = columns_[basis_[row]];
        const double direction = values_[basis_[row]] < leaving.lower ? 1 : -1;
        if (const std::size_t entering = choose_entering(row, direction); entering != none) {
            pivot(row, entering, direction > 0 ? leaving.lower : leaving.upper);
            continue;
        }
        if (proves_infeasible(row, direction))
            return false;
        if (restarted)
            throw OutOfWork{};
        restarted = true; // Rounding errors have built up in the inverse.
        start_from_slacks();
        place_variables();
    }
}

/// Puts each variable outside the basis at its cheaper bound, and solves for those in it.
void Simplex::place_variables() {
    work_.spend(1 + (entries_ + inverse_.size()) / products_per_step);
    std::vector<double> rest = limits_;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const Column& column = columns_[index];
        if (is_basic_[index])
            continue;
        const bool at_upper = reduced_costs_[index] < 0 && column.upper < infinity;
        values_[index] = at_upper ? column.upper : column.lower;
        if (values_[index] != 0)
            for (const Entry& entry : column.entries)
                rest[entry.row] -= entry.value * values_[index];
    }
    for (std::size_t row = 0; row < basis_.size(); ++row)
        values_[basis_[row]] = std::inner_product(rest.begin(), rest.end(), inverse_row(row), 0.0);
}

std::size_t Simplex::most_violated_row() const {
    std::size_t worst = none;
    double most = largest_harmless_violation;
    for (std::size_t row = 0; row < basis_.size(); ++row) {
        const Column& column = columns_[basis_[row]];
        const double value = values_[basis_[row]];
        if (const double by = std::max(column.lower - value, value - column.upper); by > most) {
            most = by;
            worst = row;
        }
    }
    return worst;
}

/// The variable that moves the row's own in `direction` at the least cost.
std::size_t Simplex::choose_entering(std::size_t row, double direction) {
    work_.spend(1 + 2 * entries_ / products_per_step);
    std::size_t best = none;
    double best_ratio = infinity;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const Column& column = columns_[index];
        pivot_row_[index] = is_basic_[index] ? 0 : dot(inverse_row(row), column);
        const double effect = pivot_row_[index] * (values_[index] == column.lower ? -1 : 1);
        if (column.lower == column.upper || effect * direction < smallest_pivot)
            continue;
        // The constant favours large pivots among near ties, which keeps the inverse accurate.
        const double ratio = (std::abs(reduced_costs_[index]) + 1e-10) / std::abs(effect);
        if (ratio < best_ratio) {
            best_ratio = ratio;
            best = index;
        }
    }
    return best;
}

void Simplex::pivot(std::size_t row, std::size_t entering, double target) {
    const std::size_t rows = basis_.size();
    const std::size_t leaving = basis_[row];
    const double pivot = pivot_row_[entering];
    const double move = (values_[leaving] - target) / pivot;
    const double price = reduced_costs_[entering] / pivot;
    for (std::size_t index = 0; index < columns_.size(); ++index)
        reduced_costs_[index] -= price * pivot_row_[index];
    reduced_costs_[leaving] = -price;
    reduced_costs_[entering] = 0;

    double* const chosen = inverse_row(row);
    std::for_each(chosen, chosen + rows, [=](double& value) { value /= pivot; });
    for (std::size_t other = 0; other < rows; ++other) {
        double* const changed = inverse_row(other);
        const double factor = dot(changed, columns_[entering]);
        if (other == row || std::abs(factor) < 1e-13)
            continue;
        work_.spend(1 + rows / products_per_step);
        values_[basis_[other]] -= factor * move;
        for (std::size_t at = 0; at < rows; ++at)
            changed[at] -= factor * chosen[at];
    }
    values_[entering] += move;
    values_[leaving] = target;
    is_basic_[leaving] = false;
    is_basic_[entering] = true;
    basis_[row] = entering;
}

// Farkas's lemma: for any weights y >= 0, a solution has y·Ax <= y·b. The row suggests weights; if
// the least that y·Ax can be within the bounds is still more, there is no solution.
bool Simplex::proves_infeasible(std::size_t row, double direction) const {
    const std::size_t rows = limits_.size();
    std::vector<double> weights(rows);
    double excess = 0;
    double magnitude = 0;
    for (std::size_t at = 0; at < rows; ++at) {
        weights[at] = std::max(0.0, direction * inverse_[row * rows + at]);
        excess -= weights[at] * limits_[at];
        magnitude += std::abs(weights[at] * limits_[at]);
    }
    for (std::size_t index = 0; index + rows < columns_.size(); ++index) {
        const Column& column = columns_[index];
        const double weight = dot(weights.data(), column);
        excess += weight * (weight < 0 ? column.upper : column.lower);
        for (const Entry& entry : column.entries)
            magnitude += std::abs(weights[entry.row] * entry.value) * column.upper;
    }
    return excess > magnitude * 1e-14;
}

} // namespace allot::matching
