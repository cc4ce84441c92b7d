#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/state/bits.hpp"

#include <algorithm>
#include <vector>

namespace allot {

/// A sparse bitmap, so that thousands of small sets over 100,000 locations stay small.
class LocationSet {
public:
    std::size_t size() const { return size_; }

    void insert(LocationId location) {
        auto block = blocks_.begin() + at_or_below(location);
        if (block == blocks_.end() || block->index != location / bits::per_word)
            block = blocks_.insert(block, {location / bits::per_word, 0});
        block->members |= bits::only(location);
        ++size_;
    }

    void erase(LocationId location) {
        const auto block = blocks_.begin() + at_or_below(location);
        block->members &= ~bits::only(location);
        if (block->members == 0)
            blocks_.erase(block);
        --size_;
    }

    /// The lowest member that is at least `from`, or no_location.
    LocationId next(LocationId from) const {
        const std::size_t at = at_or_below(from);
        if (at < blocks_.size() && blocks_[at].index == from / bits::per_word)
            if (const bits::Word rest = blocks_[at].members >> (from % bits::per_word); rest != 0)
                return from + std::countr_zero(rest);
        if (at == 0)
            return no_location;
        return blocks_[at - 1].index * bits::per_word + std::countr_zero(blocks_[at - 1].members);
    }

private:
    struct Block {
        bits::Index index;
        bits::Word members;
    };

    std::size_t at_or_below(LocationId location) const {
        const auto above = [=](const Block& block) {
            return block.index > location / bits::per_word;
        };
        return std::partition_point(blocks_.begin(), blocks_.end(), above) - blocks_.begin();
    }

    /// Descending: low locations come and go most, and the back of a vector is cheap to change.
    std::vector<Block> blocks_;
    std::size_t size_ = 0;
};

} // namespace allot
