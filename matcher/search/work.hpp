#pragma once

#include <algorithm>
#include <cstdint>

namespace allot::matching {

/// Thrown through the search, and caught by the Matcher as the verdict `undecided`.
struct OutOfWork {};

/// Counts steps, not time, so that a verdict is the same on every machine.
class Work {
public:
    /// The steps that had counted against the limit at some moment.
    using Mark = std::uint64_t;

    /// A large plain request is not a hard one, but its placement must still fit in memory.
    static constexpr std::uint64_t most_forgiven = 20'000'000;

    void start(std::uint64_t limit) {
        limit_ = limit;
        counted_ = forgiven_ = optional_ = 0;
    }

    void spend(std::uint64_t steps = 1) {
        counted_ += steps;
        if (counted_ > limit_)
            throw OutOfWork{};
    }

    Mark mark() const { return counted_; }

    /// The steps since the mark went into placing something, not into searching.
    void forgive(Mark since) {
        const std::uint64_t steps = std::min(counted_ - since, most_forgiven - forgiven_);
        counted_ -= steps;
        forgiven_ += steps;
    }

    void spend_on_placing(std::uint64_t steps) {
        const Mark before = mark();
        counted_ += steps;
        forgive(before);
        spend(0);
    }

    /// Runs a search that the verdict does not depend on. It may use all the steps that are left,
    /// and they are left again afterwards. Returns whether it finished.
    template <class Search>
    bool attempt(Search search) {
        const Mark before = mark();
        bool finished = true;
        try {
            search();
        } catch (const OutOfWork&) {
            finished = false;
        }
        optional_ += counted_ - before;
        counted_ = before;
        return finished;
    }

    std::uint64_t spent() const { return counted_ + forgiven_ + optional_; }

private:
    std::uint64_t limit_ = 0;
    std::uint64_t counted_ = 0;
    std::uint64_t forgiven_ = 0;
    std::uint64_t optional_ = 0;
};

} // namespace allot::matching
