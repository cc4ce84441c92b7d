#pragma once

#include "test/support/suite.hpp"

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace allot::test {

using Words = std::vector<std::string>;

/// How long a test waits for what should come at once. It is long because CI machines are loaded.
inline constexpr std::chrono::seconds patience{120};

/// Polls until `holds`, and fails the test if it does not within `patience`.
void eventually(const std::string& what, const std::function<bool()>& holds);

/// All of a file, or nothing if it cannot be read.
std::string contents(const std::string& path);

struct Launch {
    Words command;             ///< looked up on PATH
    Words environment;         ///< "NAME=value" entries that replace the test's own
    int input = -1;            ///< standard input, or else /dev/null
    std::optional<uid_t> user; ///< which takes root
};

struct Finished {
    int code = 0; ///< the exit code, or 128 and the signal's number
    std::string out;
    std::string err;
};

/// A child process, which is killed when this object or the test ends.
class Process {
public:
    explicit Process(const Launch& launch);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    pid_t pid() const { return pid_; }
    bool running();
    void signal(int number);
    /// Returns once SIGSTOP has taken effect.
    void pause();
    Finished wait();

    /// What it has written so far.
    std::string out() const { return contents(folder_.path("out")); }
    std::string err() const { return contents(folder_.path("err")); }

private:
    ScratchFolder folder_;
    pid_t pid_ = -1;
    std::optional<int> code_;
};

} // namespace allot::test
