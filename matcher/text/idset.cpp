#include "matcher/text/idset.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {

IdSet::Range parse_id_range(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto first = to_integer(text.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : to_integer(text.substr(dash + 1));
    if (!first || !last)
        throw InputError(fmt::format("expected a number or a range like 0-3, not {}", quote(text)));
    if (*last < *first)
        throw InputError(fmt::format("the range {} runs backwards", quote(text)));
    if (*last > limits::id)
        throw InputError(fmt::format("{} is past the limit of {}", *last, limits::id));
    return {*first, *last};
}

IdSet IdSet::parse(std::string_view text) {
    limit_size(text, limits::text_bytes, "a list of numbers");
    std::vector<Range> ranges;
    for (const std::string_view piece : split(without_brackets(text), ','))
        ranges.push_back(parse_id_range(piece));
    return of(std::move(ranges));
}

IdSet IdSet::of(std::vector<Range> ranges) {
    std::ranges::sort(ranges);
    IdSet set;
    for (const auto [first, last] : ranges)
        set.add(first, last);
    return set;
}

void IdSet::insert(std::int64_t first, std::int64_t last) {
    const auto from = std::ranges::lower_bound(ranges_, first - 1, {}, &Range::last);
    auto to = from;
    for (; to != ranges_.end() && to->first - 1 <= last; ++to) {
        first = std::min(first, to->first);
        last = std::max(last, to->last);
    }
    if (from == to) {
        ranges_.insert(from, {first, last});
    } else {
        *from = {first, last};
        ranges_.erase(from + 1, to);
    }
}

void IdSet::add(const IdSet& other) {
    if (other.empty())
        return;
    if (empty() || ranges_.back().first <= other.ranges_.front().first) {
        for (const auto [first, last] : other.ranges_)
            add(first, last);
        return;
    }
    std::vector<Range> all(ranges_.size() + other.ranges_.size());
    std::ranges::merge(ranges_, other.ranges_, all.begin());
    clear();
    for (const auto [first, last] : all)
        add(first, last);
}

bool IdSet::contains(std::int64_t id) const {
    const auto range = std::ranges::lower_bound(ranges_, id, {}, &Range::last);
    return range != ranges_.end() && range->first <= id;
}

std::int64_t IdSet::size() const {
    std::int64_t ids = 0;
    for (const auto [first, last] : ranges_)
        ids += last - first + 1;
    return ids;
}

std::vector<std::int64_t> IdSet::ids() const {
    std::vector<std::int64_t> all;
    for (const auto [first, last] : ranges_)
        for (std::int64_t id = first; id <= last; ++id)
            all.push_back(id);
    return all;
}

std::string IdSet::text() const {
    std::string text;
    for (const auto [first, last] : ranges_) {
        if (!text.empty())
            text += ',';
        append_number(text, first);
        if (last > first) {
            text += '-';
            append_number(text, last);
        }
    }
    return text;
}

} // namespace allot
