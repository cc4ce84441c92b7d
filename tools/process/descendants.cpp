#include "tools/process/descendants.hpp"

#include "matcher/text/words.hpp"
#include "tools/process/backoff.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>
#include <utility>

namespace allot::process {
namespace {

ResourceUse use_of_reaped;

/// The line is "PID (NAME) STATE PARENT ...", where NAME may hold anything.
std::optional<std::int64_t> parent_in(const std::filesystem::path& stat_file) {
    std::array<char, 128> start{};
    std::ifstream{stat_file}.read(start.data(), start.size() - 1);
    std::string_view rest{start.data()};
    rest.remove_prefix(rest.rfind(')') + 1);
    take_word(rest);
    return to_integer(take_word(rest));
}

std::vector<pid_t> descendants() {
    std::multimap<pid_t, pid_t> children;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc"})
        if (const auto pid = to_integer(entry.path().filename().native()))
            if (const auto parent = parent_in(entry.path() / "stat"))
                children.emplace(*parent, *pid);

    std::vector<pid_t> found{getpid()};
    for (std::size_t next = 0; next < found.size(); ++next)
        while (const auto child = children.extract(found[next]))
            found.push_back(child.mapped());
    found.erase(found.begin());
    return found;
}

/// Their own children then become this process's. waitid tells whose a process is at a small part
/// of the cost of reading its files.
void kill_children() {
    for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
        const auto pid =
            static_cast<pid_t>(to_integer(entry.path().filename().native()).value_or(0));
        if (siginfo_t state{};
            pid > 0 && waitid(P_PID, pid, &state, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
            kill(-pid, SIGKILL);
            kill(pid, SIGKILL);
        }
    }
}

bool has_children_after_reaping() {
    pid_t reaped = 0;
    int status = 0;
    while ((reaped = reap_any(status)) > 0) {
    }
    return reaped == 0;
}

} // namespace

pid_t reap_any(int& status) {
    rusage usage{};
    const pid_t reaped = wait4(-1, &status, WNOHANG | __WALL, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
        use_of_reaped.cpu_seconds +=
            static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    use_of_reaped.peak_memory_kib = std::max(use_of_reaped.peak_memory_kib, usage.ru_maxrss);
    return reaped;
}

ResourceUse take_use_of_reaped() {
    return std::exchange(use_of_reaped, {});
}

void signal_descendants(int number) {
    for (const pid_t pid : descendants())
        kill(pid, number);
}

void kill_descendants(int group) {
    using namespace std::chrono_literals;
    // With no children left, the group's number may be another's.
    if (group != 0 && has_children_after_reaping() && kill(-group, SIGKILL) == 0)
        for (auto pause = 100us;
             pause < 100ms && has_children_after_reaping() && kill(-group, 0) == 0; pause *= 2)
            std::this_thread::sleep_for(pause);
    // A process that is stuck in the kernel can take long to die.
    for (Backoff pauses{1ms, 500ms}; has_children_after_reaping();) {
        kill_children();
        std::this_thread::sleep_for(pauses.next());
    }
}

} // namespace allot::process
