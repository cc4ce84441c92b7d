#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

/// A set of non-negative integers, kept as ranges and written as in Flux RFC 22: "0-3,8".
class IdSet {
public:
    struct Range {
        std::int64_t first;
        std::int64_t last; ///< inclusive
        auto operator<=>(const Range&) const = default;
    };

    /// Takes ids in any order, with or without brackets. Throws InputError.
    static IdSet parse(std::string_view text);
    /// The union of `ranges`, which may overlap and come in any order.
    static IdSet of(std::vector<Range> ranges);

    /// Takes constant time when ids arrive in ascending order.
    void add(std::int64_t first, std::int64_t last) {
        if (ranges_.empty() || ranges_.back().last < first - 1)
            ranges_.push_back({first, last});
        else if (ranges_.back().first > first)
            insert(first, last);
        else if (ranges_.back().last < last)
            ranges_.back().last = last;
    }
    void add(std::int64_t id) { add(id, id); }
    void add(const IdSet& other);
    /// Keeps the memory, for a set that is filled again and again.
    void clear() { ranges_.clear(); }

    bool contains(std::int64_t id) const;
    bool empty() const { return ranges_.empty(); }
    std::int64_t size() const;
    /// Ascending, and neither overlapping nor touching.
    const std::vector<Range>& ranges() const { return ranges_; }
    /// Ascending. Only for a set that is known to be small.
    std::vector<std::int64_t> ids() const;
    std::string text() const;

    auto operator<=>(const IdSet&) const = default;

private:
    void insert(std::int64_t first, std::int64_t last);

    std::vector<Range> ranges_;
};

/// Reads "3" or "3-7". Throws InputError.
IdSet::Range parse_id_range(std::string_view text);

} // namespace allot
