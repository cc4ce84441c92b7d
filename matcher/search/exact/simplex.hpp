#pragma once

#include "matcher/search/work.hpp"

#include <cstddef>
#include <vector>

namespace allot::matching {

/// Minimises cost·x subject to A x <= b and finite bounds on each x, by the dual simplex method.
/// After a bound changes it goes on from where it was, which is what branching needs.
class Simplex {
public:
    struct Entry {
        std::size_t row;
        double value;
    };
    struct Column {
        std::vector<Entry> entries;
        double cost; ///< not negative
        double lower, upper;
    };

    Simplex(std::vector<Column> columns, std::vector<double> limits, Work& work);

    const Column& column(std::size_t index) const { return columns_[index]; }
    void set_bounds(std::size_t column, double lower, double upper);

    /// Returns false only with a proof that there is no solution, checked against the original
    /// numbers so that rounding cannot have made it. Throws OutOfWork if it finds neither.
    bool solve();
    double value(std::size_t column) const { return values_[column]; }

private:
    static constexpr std::size_t none = ~std::size_t{0};

    void start_from_slacks();
    void place_variables();
    std::size_t most_violated_row() const;
    std::size_t choose_entering(std::size_t row, double direction);
    void pivot(std::size_t row, std::size_t entering, double target);
    bool proves_infeasible(std::size_t row, double direction) const;
    double* inverse_row(std::size_t row) { return &inverse_[row * limits_.size()]; }

    std::vector<Column> columns_; ///< the caller's, then a slack for each row
    std::vector<double> limits_;
    std::size_t entries_ = 0;
    Work& work_;

    std::vector<double> inverse_; ///< of the basis, by rows
    std::vector<std::size_t> basis_;
    std::vector<bool> is_basic_;
    std::vector<double> values_;
    std::vector<double> reduced_costs_;
    std::vector<double> pivot_row_;
};

} // namespace allot::matching
