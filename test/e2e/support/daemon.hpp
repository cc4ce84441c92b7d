#pragma once

#include "test/e2e/support/process.hpp"

#include <csignal>
#include <memory>
#include <string>

namespace allot::test {

/// A real allotd, with a runtime folder of its own, so that it meets no other on this machine.
///
///     Daemon daemon(cluster_text, {"--grace", "1"});
///     ASSERT_CONTAINS(daemon.allot({"status"}).out, "granted");
class Daemon {
public:
    /// `cluster` is the text of any file that --cluster takes, or empty for this machine.
    /// A flag that starts with '@' stands for that file in the folder: {"--state", "@state.db"}.
    explicit Daemon(const std::string& cluster, Words flags = {}, Words environment = {});
    /// Fails the test unless a running daemon stops cleanly.
    ~Daemon();

    /// Starts it again with the same flags and files, and returns once it is ready.
    void start();
    /// Returns the exit code.
    int stop(int signal = SIGTERM);
    /// Replaces the cluster file, sends SIGHUP, and tells whether the file was accepted.
    bool reload(const std::string& cluster);

    const std::string& uri() const { return uri_; }
    Process& process() { return *process_; }
    /// Since the last start.
    std::string log() const { return process_->err(); }
    /// The operator's key.
    std::string key() const;
    const ScratchFolder& folder() const { return folder_; }

    /// How to run a program of the build, such as "allot", so that it finds this daemon.
    Launch launch(const std::string& program, const Words& arguments) const;
    /// Runs `allot` to its end.
    Finished allot(const Words& arguments) const;

private:
    ScratchFolder folder_;
    Words flags_;
    Words environment_;
    std::unique_ptr<Process> process_;
    std::string uri_;
};

} // namespace allot::test
