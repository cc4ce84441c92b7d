#pragma once

#include "tools/process/environment.hpp"

#include <sys/types.h>
#include <unistd.h>

#include <functional>
#include <optional>
#include <stdexcept>

// The one way in which allot starts a process. Any thread may use it.

namespace allot::process {

/// The exit codes that a shell gives for a program that it cannot start.
constexpr int cannot_execute = 126;
constexpr int no_such_program = 127;

/// A program could not be run, or has failed.
class ProgramError : public std::runtime_error {
public:
    ProgramError(int exit_code, const std::string& message)
        : std::runtime_error(message), exit_code_(exit_code) {}
    int exit_code() const { return exit_code_; }

private:
    int exit_code_;
};

/// The caller's descriptors that become a child's standard streams. The caller still owns them.
struct Streams {
    static constexpr int null = -1; ///< stands for /dev/null

    int input = STDIN_FILENO;
    int output = STDOUT_FILENO;
    int error = STDERR_FILENO;
};

/// The child starts with no signal blocked, and with SIGPIPE and SIGCHLD at their defaults.
struct Launch {
    Words command;                    ///< looked up on the caller's PATH
    std::optional<Words> environment; ///< by default the caller's
    Streams streams;
    std::string directory;      ///< by default the caller's
    std::optional<pid_t> group; ///< a process group to join, or 0 for one of its own
    bool own_session = false;
    bool only_streams = false; ///< closes other descriptors too that lack FD_CLOEXEC
    /// Sent to the child when the *thread* that started it ends.
    int parent_death_signal = 0;
    /// Runs in the child, which shares the caller's memory, so it may only make system calls.
    /// Returns false, with errno set, to give up.
    std::function<bool()> prepare;
};

/// Returns once the program runs. The caller must reap it. Throws ProgramError.
pid_t start(const Launch& launch);

/// Waits for a child to end, and returns its exit code.
int wait_for(pid_t child);

/// What a shell makes of the status that waitpid gives: the code, or 128 and the signal's number.
int exit_code_in(int status);

/// Ends this process by a signal, so that its parent sees what became of a program that it ran.
void die_by(int signal);

/// Replaces this process, so that signals and the exit code need no passing on.
/// Throws ProgramError.
[[noreturn]] void become(const Words& command);

/// Runs a program to its end and returns its standard output. Throws ProgramError if it fails.
std::string output_of(Launch launch);

} // namespace allot::process
