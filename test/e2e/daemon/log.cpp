#include "tools/allotd/log.hpp"

#include "include/allot.h"
#include "test/e2e/support/process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>

namespace allot::test {
namespace {

TEST(a_log_that_nobody_reads_holds_up_nobody_and_counts_what_it_drops) {
    constexpr std::int64_t lines = 20'000;
    std::array<int, 2> ends{};
    ck_assert_int_eq(pipe(ends.data()), 0);
    const int errors = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);

    std::future<std::string> read;
    {
        allotd::Log log(ALLOT_LOG_INFO);
        for (std::int64_t line = 0; line < lines; ++line)
            log.write(ALLOT_LOG_INFO, std::string(1000, 'x'));
        read = std::async(std::launch::async, contents, fmt::format("/proc/self/fd/{}", ends[0]));
    }
    dup2(errors, STDERR_FILENO);

    const std::string text = read.get();
    const std::int64_t written = std::ranges::count(text, 'x') / 1000;
    ck_assert_int_lt(written, lines);
    ASSERT_CONTAINS(text.substr(text.rfind('x')),
                    fmt::format("warning: {} lines of the log were dropped", lines - written));
}

} // namespace
} // namespace allot::test
