#include "tools/process/child.hpp"

#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/process/signals.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace allot::process {
namespace {

ProgramError cannot_run(const std::string& program, int error) {
    return {error == ENOENT ? no_such_program : cannot_execute,
            fmt::format("cannot run {}: {}", quote(program), std::strerror(error))};
}

/// A handler would run in the child on the parent's memory.
void reset_signals() {
    for (int number = 1; number < NSIG; ++number) {
        struct sigaction action {};
        sigaction(number, nullptr, &action);
        const bool stays_ignored =
            action.sa_handler == SIG_IGN && number != SIGPIPE && number != SIGCHLD;
        if (action.sa_handler != SIG_DFL && !stays_ignored)
            std::signal(number, SIG_DFL);
    }
    block_only(signal_set({}));
}

bool redirect(int source, int target) {
    if (source == target)
        return true;
    const int file = source == Streams::null ? open("/dev/null", O_RDWR | O_CLOEXEC) : source;
    return dup2(file, target) >= 0;
}

/// The parent may have died before the request took effect.
bool die_with(pid_t parent, int signal) {
    return prctl(PR_SET_PDEATHSIG, signal) == 0 && getppid() == parent;
}

bool set_up(const Launch& launch, pid_t parent) {
    const bool ready =
        (!launch.own_session || setsid() >= 0) &&
        (!launch.group || setpgid(0, *launch.group) == 0) &&
        redirect(launch.streams.input, STDIN_FILENO) &&
        redirect(launch.streams.output, STDOUT_FILENO) &&
        redirect(launch.streams.error, STDERR_FILENO) && (!launch.prepare || launch.prepare()) &&
        (launch.parent_death_signal == 0 || die_with(parent, launch.parent_death_signal));
    if (ready && launch.only_streams)
        closefrom(STDERR_FILENO + 1);
    return ready;
}

/// What the child is given, and what it writes back before it gives up.
struct Attempt {
    const Launch& launch;
    char* const* arguments;
    char* const* variables;
    pid_t parent = getpid();
    volatile int error = 0;
    volatile bool found_directory = false;
};

[[noreturn]] void run_child(Attempt& attempt) {
    const std::string& directory = attempt.launch.directory;
    if (directory.empty() || chdir(directory.c_str()) == 0) {
        attempt.found_directory = true;
        if (set_up(attempt.launch, attempt.parent)) {
            reset_signals();
            execvpe(attempt.arguments[0], attempt.arguments, attempt.variables);
        }
    }
    attempt.error = errno;
    _exit(no_such_program);
}

/// posix_spawn can set neither an affinity nor a parent-death signal, and fork would copy the page
/// tables for every task.
[[gnu::noinline]] pid_t vfork_child(Attempt& attempt) {
    const pid_t child = vfork();
    if (child == 0)
        run_child(attempt);
    return child;
}

} // namespace

pid_t start(const Launch& launch) {
    const std::vector<char*> arguments = pointers_to(launch.command);
    const std::vector<char*> variables =
        launch.environment ? pointers_to(*launch.environment) : std::vector<char*>{};
    Attempt attempt{launch, arguments.data(), launch.environment ? variables.data() : environ};

    const sigset_t former = block_all_signals();
    const pid_t child = vfork_child(attempt);
    const int error = child < 0 ? errno : attempt.error;
    block_only(former);

    if (error == 0)
        return child;
    if (child > 0)
        wait_for(child);
    if (child > 0 && !attempt.found_directory)
        throw ProgramError(
            cannot_execute,
            fmt::format("cannot enter {}: {}", quote(launch.directory), std::strerror(error)));
    throw cannot_run(launch.command.at(0), error);
}

int wait_for(pid_t child) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return exit_code_in(status);
}

int exit_code_in(int status) {
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void die_by(int signal) {
    prctl(PR_SET_DUMPABLE, 0); // the program's core file is the one that is wanted
    const sigset_t only = signal_set({signal});
    std::signal(signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal);
}

void become(const Words& command) {
    execvp(command.at(0).c_str(), pointers_to(command).data());
    throw cannot_run(command[0], errno);
}

std::string output_of(Launch launch) {
    Pipe pipe = make_pipe();
    launch.streams.output = pipe.writing.get();
    const pid_t child = start(launch);
    pipe.writing = Descriptor{};
    std::string output = read_file(fmt::format("/proc/self/fd/{}", pipe.reading.get()));
    if (const int code = wait_for(child); code != 0)
        throw ProgramError(code, fmt::format("{} failed", quote(launch.command[0])));
    return output;
}

} // namespace allot::process
