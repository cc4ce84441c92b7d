#pragma once

#include <cstdint>

namespace allot::matching {

/// Thrown through the search, and caught by the Matcher as the verdict `undecided`.
struct OutOfWork {};

/// Counts steps, not time, so that a verdict is the same on every machine.
class Work {
public:
    void start(std::uint64_t limit) {
        limit_ = limit;
        spent_ = 0;
    }

    void spend(std::uint64_t steps = 1) {
        spent_ += steps;
        if (spent_ > limit_)
            throw OutOfWork{};
    }

    std::uint64_t spent() const { return spent_; }

private:
    std::uint64_t limit_ = 0;
    std::uint64_t spent_ = 0;
};

} // namespace allot::matching
