#include "tools/allotd/log.hpp"

#include "include/allot.h"
#include "test/e2e/support/process.hpp"
#include "tools/process/descriptor.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <sstream>

namespace allot::test {
namespace {

TEST(a_log_that_nobody_reads_holds_up_nobody_and_counts_what_it_drops) {
    constexpr std::int64_t lines = 40'000;
    std::array<int, 2> ends{};
    ck_assert_int_eq(pipe(ends.data()), 0);
    const int errors = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);

    std::future<std::string> read;
    {
        allotd::Log log(ALLOT_LOG_INFO);
        for (std::int64_t line = 0; line < lines; ++line)
            log.write(ALLOT_LOG_INFO, std::string(10, 'x'));
        read = std::async(std::launch::async, contents, fmt::format("/proc/self/fd/{}", ends[0]));
    }
    dup2(errors, STDERR_FILENO);

    const std::string text = read.get();
    const std::int64_t written = std::ranges::count(text, 'x') / 10;
    ck_assert_int_lt(written, lines);
    std::int64_t dropped = 0;
    std::istringstream rest(text);
    for (std::string line; std::getline(rest, line);)
        if (line.ends_with(" lines of the log were dropped"))
            dropped += std::stoll(line.substr(line.find("warning: ") + sizeof "warning:"));
    ck_assert_int_eq(written + dropped, lines);
}

TEST(a_log_that_nobody_reads_does_not_keep_the_daemon_from_stopping) {
    const ScratchFolder folder;
    const std::string path = folder.path("log");
    ck_assert_int_eq(mkfifo(path.c_str(), S_IRWXU), 0);
    const process::Descriptor full = process::open_file(path, O_RDWR | O_NONBLOCK);
    while (write(full.get(), "x", 1) == 1) {
    }
    Process daemon({{"sh", "-c", R"(exec "$0" 2>"$1")", build_path("allotd"), path},
                    {"ALLOT_RUNTIME_DIR=" + folder.path("run"), "PMIX_MCA_psec=native"}});
    eventually("allotd to start", [&] { return !contents(folder.path("run/uri")).empty(); });
    daemon.signal(SIGTERM);
    ck_assert_int_eq(daemon.wait().code, 0);
}

} // namespace
} // namespace allot::test
