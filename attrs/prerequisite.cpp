#include "attrs/prerequisite.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

/// In the order of Prerequisite::Scheme.
constexpr std::array<std::string_view, 3> scheme_names{"afterok", "afterany", "afternotok"};

} // namespace

std::optional<Prerequisite::Scheme> Prerequisite::scheme_named(std::string_view name) {
    const auto* found = std::ranges::find(scheme_names, lower_case(name));
    if (found == scheme_names.end())
        return std::nullopt;
    return static_cast<Scheme>(found - scheme_names.begin());
}

Prerequisite Prerequisite::on(std::string_view id, Scheme scheme) {
    const std::string_view bare = take_until(id, '.');
    const std::int64_t number = to_integer(bare).value_or(0);
    if (number < 1)
        throw InputError(
            fmt::format("expected an allocation's id, such as 17, not {}", quote(bare)));
    return {static_cast<std::uint64_t>(number), scheme};
}

std::string Prerequisite::text() const {
    return fmt::format("{}:{}", scheme_names[static_cast<std::size_t>(scheme)], number);
}

} // namespace allot
