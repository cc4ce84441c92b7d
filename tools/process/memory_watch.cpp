#include "tools/process/memory_watch.hpp"

#include "matcher/text/words.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace allot::process {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// About as fast as a process can touch new pages.
constexpr std::int64_t kib_in_a_millisecond = 4096;
constexpr auto shortest_pause = 10ms;
constexpr auto longest_pause = 250ms;

/// What a look costs is counted in this, so that waiting for a busy CPU does not put off the next.
Clock::duration cpu_time() {
    return std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>>{std::clock()};
}

std::string status_of(pid_t pid) {
    return text_in(fmt::format("/proc/{}/status", pid));
}

/// Of the lines "Name: 123 kB".
std::int64_t sum_of(std::string_view text, std::initializer_list<std::string_view> names) {
    std::int64_t sum = 0;
    while (!text.empty())
        if (std::string_view line = take_line(text); std::ranges::count(names, take_word(line)) > 0)
            sum += to_integer(take_word(line)).value_or(0);
    return sum;
}

pid_t last_number_in(const char* path) {
    const std::string text = text_in(path);
    return static_cast<pid_t>(to_integer(text.substr(text.rfind(' ') + 1)).value_or(0));
}

} // namespace

MemoryWatch::MemoryWatch(std::int64_t limit_mib)
    : limit_kib_(limit_mib * 1024), last_pid_(last_number_in("/proc/loadavg")),
      next_look_(Clock::now() + shortest_pause) {}

bool MemoryWatch::is_exceeded() {
    const Clock::time_point now = Clock::now();
    if (now < next_look_)
        return false;
    const Clock::duration began = cpu_time();
    adopt_new_processes();
    std::int64_t used = resident_kib();
    // That sum counts a page once for each process that shares it. The exact one is slow to read.
    if (used > limit_kib_)
        used = proportional_kib();
    peak_kib_ = std::max(peak_kib_, used);
    const std::chrono::milliseconds pause{(limit_kib_ - used) / kib_in_a_millisecond};
    next_look_ = now + std::max<Clock::duration>(std::clamp(pause, shortest_pause, longest_pause),
                                                 20 * (cpu_time() - began));
    return used > limit_kib_;
}

std::chrono::milliseconds MemoryWatch::time_to_next_look() const {
    return std::max(0ms, std::chrono::ceil<std::chrono::milliseconds>(next_look_ - Clock::now()));
}

/// Only ids that were handed out since the last look are tried, so the cost does not grow with the
/// number of processes on the node. A parent's id comes before its children's.
void MemoryWatch::adopt_new_processes() {
    const auto adopt = [this](pid_t after, pid_t last) {
        for (pid_t pid = after + 1; pid <= last; ++pid) {
            if (getsid(pid) < 0)
                continue;
            const std::string status = status_of(pid);
            const auto parent = static_cast<pid_t>(sum_of(status, {"PPid:"}));
            if (sum_of(status, {"Tgid:"}) == pid &&
                (parent == getpid() || members_.contains(parent)))
                members_.insert(pid);
        }
    };
    const pid_t latest = last_number_in("/proc/loadavg");
    if (latest < last_pid_)
        adopt(std::exchange(last_pid_, 0), last_number_in("/proc/sys/kernel/pid_max"));
    adopt(std::exchange(last_pid_, latest), latest);
}

std::int64_t MemoryWatch::resident_kib() {
    std::int64_t sum = 0;
    std::erase_if(members_, [&](pid_t pid) {
        const std::string status = status_of(pid);
        sum += sum_of(status, {"RssAnon:", "RssShmem:", "VmSwap:"});
        return status.empty();
    });
    return sum;
}

std::int64_t MemoryWatch::proportional_kib() const {
    std::int64_t sum = 0;
    for (const pid_t pid : members_) {
        const std::string rollup = text_in(fmt::format("/proc/{}/smaps_rollup", pid));
        sum += sum_of(rollup, {"Pss:", "SwapPss:"}) - sum_of(rollup, {"Pss_File:"});
    }
    return sum;
}

} // namespace allot::process
