#include "tools/cli/remote/keeper.hpp"

#include "tools/command/command.hpp"
#include "tools/process/child.hpp"
#include "tools/process/files.hpp"
#include "tools/process/signals.hpp"
#include "tools/process/wait.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <system_error>

namespace allot::cli {
namespace {

using process::checked;

/// The shell of which `pid` is a subshell, or 0. A subshell has forked but not called exec.
pid_t shell_above(pid_t pid) {
    constexpr unsigned forked_without_exec = 0x40; // PF_FORKNOEXEC
    const std::string line = process::text_in(fmt::format("/proc/{}/stat", pid));
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string skipped;
    pid_t parent = 0;
    unsigned flags = 0;
    fields >> skipped >> parent >> skipped >> skipped >> skipped >> skipped >> flags;
    std::error_code unreadable;
    const bool is_same_program = std::filesystem::equivalent(
        fmt::format("/proc/{}/exe", pid), fmt::format("/proc/{}/exe", parent), unreadable);
    return (flags & forked_without_exec) != 0 && is_same_program ? parent : 0;
}

/// The process that the shell calls $$. The subshell of `id=$(...)` would end too soon.
pid_t calling_shell() {
    pid_t shell = getppid();
    while (const pid_t above = shell_above(shell))
        shell = above;
    return shell;
}

} // namespace

int Keeper::run(const std::function<int(Keeper&)>& work) {
    process::Descriptor shell{checked<int>(syscall(SYS_pidfd_open, calling_shell(), 0),
                                           "cannot watch the calling shell")};
    process::Pipe pipe = process::make_pipe();
    const pid_t child = checked(fork(), "cannot fork");
    if (child == 0) {
        // Killing the command cancels a request that still waits.
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        Keeper keeper{std::move(shell), std::move(pipe.writing)};
        return work(keeper);
    }
    pipe.writing = process::Descriptor{};
    char detached = 0;
    return read(pipe.reading.get(), &detached, 1) == 1 ? exit_ok : process::wait_for(child);
}

void Keeper::detach() {
    if (std::fflush(stdout) != 0)
        throw std::runtime_error("cannot write to standard output");
    prctl(PR_SET_PDEATHSIG, 0);
    setsid();
    const process::Descriptor null = process::open_file("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        dup2(null.get(), stream);
    process::block_only(process::signal_set({}));
    checked(write(command_.get(), "", 1), "the command has gone");
}

bool Keeper::shell_ends_within(std::chrono::milliseconds limit) const {
    return process::wait_for_any(std::array{shell_.get()}, limit).has_value();
}

} // namespace allot::cli
