#include "matcher/text/hostlist.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/idset.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

/// The width that leading zeros ask for, or 0.
std::size_t padding_of(std::string_view digits) {
    return digits.size() > 1 && digits.front() == '0' ? digits.size() : 0;
}

struct PaddedRange {
    IdSet::Range ids;
    std::size_t width;
};

/// "rack[1-2]" or "n[01-16]", the two segments of "rack[1-2]n[01-16]". The last has no ranges.
struct Segment {
    std::string_view prefix;
    std::vector<PaddedRange> ranges;
};

/// RFC 29 gives the first number's padding to all; zeros written on a later one are kept too.
std::vector<PaddedRange> parse_ranges(std::string_view list) {
    std::vector<PaddedRange> ranges;
    for (const std::string_view piece : split(list, ',')) {
        std::size_t width = padding_of(trim(piece.substr(0, piece.find('-'))));
        if (width == 0 && !ranges.empty())
            width = ranges.front().width;
        ranges.push_back({parse_id_range(piece), width});
    }
    if (ranges.empty())
        throw InputError("a host list has empty brackets");
    return ranges;
}

/// Removes one expression, and the commas and white space that end it, from `rest`.
std::vector<Segment> take_expression(std::string_view& rest) {
    const std::string_view whole = rest;
    std::vector<Segment> segments;
    while (segments.size() <= limits::name_bytes) {
        const std::string_view prefix = rest.substr(0, rest.find_first_of("[], \t\r\n"));
        if (std::ranges::any_of(prefix, is_control))
            throw InputError(
                fmt::format("the host name {} has a control character", quote(prefix)));
        segments.push_back({prefix});
        rest.remove_prefix(prefix.size());
        if (!rest.starts_with('[') && !rest.starts_with(']')) {
            rest.remove_prefix(std::min(rest.find_first_not_of(", \t\r\n"), rest.size()));
            break;
        }
        const std::size_t close = rest.find(']');
        if (close == 0 || close == std::string_view::npos)
            throw InputError(
                fmt::format("the host list {} has an unmatched bracket", quote(whole)));
        segments.back().ranges = parse_ranges(rest.substr(1, close - 1));
        rest.remove_prefix(close + 1);
    }
    return segments;
}

/// What a host list will cost, added up before any of it is expanded.
class Expansion {
public:
    void add(const std::vector<Segment>& expression) {
        std::size_t names = 1;
        std::size_t longest = 0;
        for (const auto& [prefix, ranges] : expression) {
            std::size_t ids = ranges.empty() ? 1 : 0;
            std::size_t digits = 0;
            for (const auto& [range, width] : ranges) {
                ids = capped(ids + (range.last - range.first + 1));
                digits = std::max({digits, width, std::to_string(range.last).size()});
            }
            names = capped(names * ids);
            longest += prefix.size() + digits;
        }
        if (longest > limits::name_bytes)
            refuse(limits::name_bytes, "bytes in a name");
        names_ += longest > 0 ? names : 0;
        bytes_ += names * longest;
        if (names_ > limits::list_entries)
            refuse(limits::list_entries, "names");
        if (bytes_ > limits::expanded_bytes)
            refuse(limits::expanded_bytes, "bytes once expanded");
    }

    std::size_t names() const { return names_; }

private:
    static std::size_t capped(std::size_t names) {
        return std::min(names, limits::list_entries + 1);
    }

    [[noreturn]] static void refuse(std::size_t limit, std::string_view what) {
        throw InputError(fmt::format("a host list is past the limit of {} {}", limit, what));
    }

    std::size_t names_ = 0;
    std::size_t bytes_ = 0;
};

void expand(std::span<const Segment> segments, std::string& name, std::vector<std::string>& names) {
    name += segments.front().prefix;
    if (segments.size() == 1 && !name.empty())
        names.push_back(name);
    const std::size_t stem = name.size();
    for (const auto& [range, width] : segments.front().ranges) {
        for (std::int64_t id = range.first; id <= range.last; ++id) {
            name.resize(stem);
            append_number(name, id, width);
            expand(segments.subspan(1), name, names);
        }
    }
}

/// A name cut before its final digits.
struct Numbered {
    std::string_view prefix;
    std::string_view digits;
    std::int64_t id = 0;
};

Numbered cut_number(std::string_view name) {
    constexpr std::size_t most_digits = 15; // so that every id is within limits::id
    std::size_t start = name.size();
    std::int64_t id = 0;
    for (std::int64_t weight = 1;
         start > 0 && name.size() - start < most_digits && is_digit(name[start - 1]); weight *= 10)
        id += (name[--start] - '0') * weight;
    return {name.substr(0, start), name.substr(start), id};
}

/// Whether `next` reads back as written from the brackets that `first` opens.
bool can_follow(const Numbered& first, const Numbered& next) {
    if (first.digits.empty() || next.digits.empty() || next.prefix != first.prefix)
        return false;
    const std::size_t width = padding_of(first.digits);
    return next.digits.size() == width ||
           (next.digits.size() > width && padding_of(next.digits) == 0);
}

/// Appends one expression for the first of `names` and as many more as can join it.
/// Returns how many it covers.
std::size_t fold_run(std::span<const std::string_view> names, std::string& text) {
    const Numbered first = cut_number(names.front());
    if (names.size() == 1 || !can_follow(first, cut_number(names[1]))) {
        text += names.front();
        return 1;
    }
    text.append(first.prefix).append(1, '[').append(first.digits);
    std::int64_t previous = first.id;
    std::string_view range_end;
    const auto close_range = [&] {
        if (!range_end.empty())
            text.append(1, '-').append(range_end);
        range_end = {};
    };
    std::size_t count = 1;
    for (; count < names.size(); ++count) {
        const Numbered next = cut_number(names[count]);
        if (!can_follow(first, next))
            break;
        if (next.id == previous + 1) {
            range_end = next.digits;
        } else {
            close_range();
            text.append(1, ',').append(next.digits);
        }
        previous = next.id;
    }
    close_range();
    text += ']';
    return count;
}

} // namespace

std::vector<std::string> expand_hostlist(std::string_view text) {
    limit_size(text, limits::text_bytes, "a host list");
    Expansion expansion;
    for (std::string_view rest = text; !rest.empty();)
        expansion.add(take_expression(rest));

    std::vector<std::string> names;
    names.reserve(expansion.names());
    for (std::string_view rest = text; !rest.empty();) {
        std::string name;
        expand(take_expression(rest), name, names);
    }
    return names;
}

std::string fold_hostlist(std::span<const std::string_view> names) {
    std::string text;
    while (!names.empty()) {
        if (!text.empty())
            text += ',';
        names = names.subspan(fold_run(names, text));
    }
    return text;
}

std::string fold_hostlist(std::span<const std::string> names) {
    return fold_hostlist(std::vector<std::string_view>(names.begin(), names.end()));
}

} // namespace allot
