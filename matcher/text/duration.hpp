#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace allot {

/// What a number with no unit counts. `-t 30` is minutes in Slurm and Flux; all else is seconds.
enum class BareNumber : std::uint8_t { seconds, minutes };

/// The one reader of lengths of time. It gives the seconds in "90", in Flux's "1.5h", in "1h30m" or
/// "2 hours", in Slurm's "days-hours[:minutes[:seconds]]", and in PMIx's
/// "months:days:hours:minutes:seconds", which is read from the right and has months of 30 days.
/// "inf", "infinite" and "unlimited" give 0, which stands for no limit. Throws InputError.
double parse_duration(std::string_view text);
double parse_duration_in(BareNumber bare, std::string_view text);

/// For people, to the nearest second: "45s", "1h30m", "2d". parse_duration reads it back.
std::string format_duration(double seconds);

} // namespace allot
