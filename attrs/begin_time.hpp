#pragma once

#include <string>
#include <string_view>

namespace allot {

/// The seconds since 1970 that the text of PMIX_ALLOC_BEGIN stands for: "now+1hour", "+90s",
/// "@1700000000", or a date, a time of day, or both. With no date it is the next such time, and
/// with no zone it is local time. Throws InputError.
double parse_begin_time(std::string_view text, double now);

/// Seconds since 1970 as the local time, such as "2026-03-14T09:26:53".
std::string format_date(double time);

} // namespace allot
