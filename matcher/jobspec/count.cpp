#include "matcher/jobspec/count.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace allot {
namespace {

/// The accepted value after `value`, for '*' and '^', unless it is above `limit`.
std::optional<std::int64_t> next_value(const Count& count, std::int64_t value, std::int64_t limit) {
    const std::int64_t factor = count.step == '*' ? count.operand : value;
    const std::int64_t times = count.step == '*' ? 1 : count.operand - 1;
    for (std::int64_t done = 0; done < times; ++done) {
        if (value > limit / factor)
            return std::nullopt;
        value *= factor;
    }
    return value;
}

void check_bounds(std::int64_t value) {
    if (value < 1)
        throw InputError(fmt::format("a count must be at least 1, not {}", value));
    if (value > limits::count)
        throw InputError(fmt::format("the count {} is past the limit of {}", value, limits::count));
}

Count from_list(IdSet listed) {
    Count count{listed.ranges().front().first, listed.ranges().back().last};
    check_bounds(count.min);
    check_bounds(count.max);
    if (listed.ranges().size() > 1)
        count.listed = std::move(listed);
    return count;
}

} // namespace

Count Count::range(std::int64_t min, std::int64_t max, std::string_view step,
                   std::int64_t operand) {
    check_bounds(min);
    if (max < min)
        throw InputError(fmt::format("the maximum {} is below the minimum {}", max, min));
    if (max != unbounded)
        check_bounds(max);
    if (step != "+" && step != "*" && step != "^")
        throw InputError(fmt::format("the operator must be +, * or ^, not {}", quote(step)));
    const int least_operand = step == "+" ? 1 : 2;
    if (operand < least_operand)
        throw InputError(fmt::format("the operand of {} must be at least {}", step, least_operand));
    if (step == "^" && min < 2)
        throw InputError("a range of powers must start at 2 or more");

    Count count{min, max, step.front(), operand};
    if (max != unbounded)
        count.max = count.largest_up_to(max);
    return count.is_range() ? count : exactly(min);
}

Count Count::parse(std::string_view text) {
    std::string_view rest = without_brackets(text);
    if (rest.find(',') != std::string_view::npos)
        return from_list(IdSet::parse(text));

    const auto number = [text](std::string_view digits) {
        if (const auto value = to_integer(digits))
            return *value;
        throw InputError(fmt::format("expected a count like 4, 1+, 2-8, 2-16:2:* or 4,9,16, not {}",
                                     quote(text)));
    };
    const auto colons = std::ranges::count(rest, ':');
    const std::string_view bounds = take_until(rest, ':');
    const std::int64_t operand = colons > 0 ? number(take_until(rest, ':')) : 1;
    const std::string_view step = colons > 1 ? trim(rest) : "+";
    if (bounds.ends_with('+'))
        return range(number(bounds.substr(0, bounds.size() - 1)), unbounded, step, operand);
    if (const std::size_t dash = bounds.find('-', 1); dash != std::string_view::npos)
        return range(number(bounds.substr(0, dash)), number(bounds.substr(dash + 1)), step,
                     operand);
    const std::int64_t only = number(without_brackets(text));
    check_bounds(only);
    return exactly(only);
}

std::int64_t Count::largest_up_to(std::int64_t limit) const {
    limit = std::clamp(limit, min, max);
    if (!listed.empty()) {
        const auto above =
            std::ranges::upper_bound(listed.ranges(), limit, {}, &IdSet::Range::first);
        return std::min(std::prev(above)->last, limit);
    }
    if (step == '+')
        return limit - (limit - min) % operand;
    std::int64_t value = min;
    while (const auto next = next_value(*this, value, limit))
        value = *next;
    return value;
}

std::string Count::text() const {
    if (!listed.empty())
        return listed.text();
    if (!is_range())
        return std::to_string(min);
    std::string text = max == unbounded ? fmt::format("{}+", min) : fmt::format("{}-{}", min, max);
    if (step != '+')
        return fmt::format("{}:{}:{}", text, operand, step);
    return operand == 1 ? text : fmt::format("{}:{}", text, operand);
}

} // namespace allot
