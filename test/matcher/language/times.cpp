#include "matcher/text/duration.hpp"
#include "test/matcher/language/rows.hpp"

#include <fmt/core.h>

using namespace allot;
using namespace allot::test;

namespace {

const Row durations[] = {
    {"90", "90 = 1m30s"},
    {"2:05", "125 = 2m5s"},
    {"1:00:00", "3600 = 1h"},
    {"2:0:0:0", "172800 = 2d"},
    {"1:1:1:1:1", "2682061 = 31d1h1m1s"},
    {"90s", "90 = 1m30s"},
    {" 1.5 H\r\n", "5400 = 1h30m"},
    {"1d 2h3m", "93780 = 1d2h3m"},
    {"250ms", "0.25 = 0s"},
    {"inf", "0 = 0s"},
    {"", "!expected a time"},
    {"1:", "!not '1:'"},
    {"1::1", "!expected a time"},
    {"1:1:1:1:1:1", "!expected a time"},
    {"-5", "!expected a time"},
    {"nan", "!expected a time"},
    {"1h30", "!expected a time"},
    {"1m1h", "!expected a time"},
    // What Slurm takes and prints
    {"2-12", "216000 = 2d12h"},
    {"1-00:30", "88200 = 1d30m"},
    {"365-00:00:01", "31536001 = 365d1s"},
    {"UNLIMITED", "0 = 0s"},
    {"INFINITE", "0 = 0s"},
    {"1hour", "3600 = 1h"},
    {"2 Weeks", "1209600 = 14d"},
    {"90 minutes", "5400 = 1h30m"},
    {"1-", "!expected a time"},
    {"1-2-3", "!expected a time"},
    {"1-1:1:1:1", "!expected a time"},
    {"NOT_SET", "!expected a time"},
    // What Flux takes and prints
    {"0.5d", "43200 = 12h"},
    {"1e+03s", "1000 = 16m40s"},
    {"1e-3", "0.001 = 0s"},
    {"infinity", "0 = 0s"},
    {"1 day, 2:00:05", "93605 = 1d2h5s"},
    {"1,5", "!expected a time"},
    {"infs", "!expected a time"},
    {"-1s", "!expected a time"},
    {"1mss", "!expected a time"},
    {"40000d", "!past the limit"},
};

TEST_ROWS(durations_are_read_and_written, std::size(durations)) {
    check_row(durations[row], [](auto text) {
        const double seconds = parse_duration(text);
        return fmt::format("{:.10g} = {}", seconds, format_duration(seconds));
    });
}

TEST(only_a_bare_number_may_be_minutes) {
    ck_assert_double_eq(parse_duration_in(BareNumber::minutes, "1.5"), 90);
    ck_assert_double_eq(parse_duration_in(BareNumber::minutes, "1:30"), 90);
    ck_assert_double_eq(parse_duration_in(BareNumber::minutes, "90s"), 90);
}

} // namespace
