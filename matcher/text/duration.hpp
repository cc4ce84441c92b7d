#pragma once

#include <string>
#include <string_view>

namespace allot {

/// The seconds in "90", in Flux's "1.5h" (ms, s, m, h or d), or in PMIx's
/// "months:days:hours:minutes:seconds", which is read from the right and has months of 30 days.
/// "inf" gives 0, which stands for no limit. Throws InputError.
double parse_duration(std::string_view text);

/// For people, to the nearest second: "45s", "1h30m", "2d". parse_duration reads it back.
std::string format_duration(double seconds);

} // namespace allot
