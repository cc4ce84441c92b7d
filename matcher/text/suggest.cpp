#include "matcher/text/suggest.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace allot {
namespace {

/// Insertions, deletions, changes and swaps of neighbours; `bound` if it takes that many or more.
std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t bound) {
    if (from.size() >= to.size() + bound || to.size() >= from.size() + bound)
        return bound;
    std::vector<std::size_t> before(to.size() + 1);
    std::vector<std::size_t> above(to.size() + 1);
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (std::size_t i = 1; i <= from.size(); ++i) {
        before.swap(above);
        above.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
            row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                row[j] = std::min(row[j], before[j - 2] + 1);
        }
        if (std::ranges::min(row) >= bound)
            return bound;
    }
    return std::min(row.back(), bound);
}

} // namespace

std::string suggestion(std::string_view word, std::span<const std::string_view> names) {
    if (word.empty() || word.size() > limits::name_bytes)
        return "";
    const std::string lower = lower_case(word);
    const std::size_t most_edits = std::clamp<std::size_t>(word.size() / 3, 1, 3);
    std::size_t best = most_edits + 1;
    std::string_view nearest;
    for (const std::string_view name : names) {
        const std::size_t edits = edit_distance(lower, lower_case(name), best);
        if (edits < best) {
            best = edits;
            nearest = name;
        }
    }
    return nearest.empty() ? "" : "; did you mean " + quote(nearest) + "?";
}

} // namespace allot
