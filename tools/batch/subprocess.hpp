#pragma once

#include "tools/process/child.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/process/wait.hpp"

#include <chrono>
#include <optional>
#include <span>
#include <string>

namespace allot::batch {

using process::Interrupt;
using process::Interrupted;
using process::Timeout;
using process::wait_for_any;
using process::Words;

/// A command of a batch system, whose standard output and error are read together by the line.
/// It has a process group of its own, which is killed with this object. If the thread that started
/// it dies, it gets SIGTERM.
class Subprocess {
public:
    /// `input`, if given, is its standard input. Throws process::ProgramError.
    Subprocess(const Words& command, const Words& environment, const Interrupt* interrupt,
               std::optional<int> input = {});
    Subprocess(const Subprocess&) = delete;
    Subprocess& operator=(const Subprocess&) = delete;
    ~Subprocess();

    /// Nothing after the timeout, or once has_ended().
    std::optional<std::string> read_line(Timeout timeout = {});
    bool has_ended() const { return !output_.is_open() && unread_.empty(); }
    int descriptor() const { return output_.get(); }

    /// Writes a short text to its standard input.
    void write(std::string_view text) const;
    /// Closes its standard input, sends a signal, and waits a while for it to end.
    void finish(int signal, std::chrono::milliseconds patience);
    /// Requires has_ended().
    int exit_code();

private:
    const Interrupt* interrupt_;
    process::Descriptor input_;
    process::Descriptor output_;
    std::string unread_;
    pid_t pid_ = 0;
};

/// A command has failed. The message is what it printed last.
class CommandError : public std::runtime_error {
public:
    CommandError(const std::string& program, const std::string& last_words);
};

/// The last few lines of a program's output in one, each without the "NAME: error: " before it.
std::string last_words_of(const std::string& program, const Words& lines);

/// Runs a command to its end, and returns what it printed. Throws CommandError.
std::string run(const Words& command, const Words& environment,
                const Interrupt* interrupt = nullptr);

} // namespace allot::batch
