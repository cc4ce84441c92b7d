#include "test/e2e/support/process.hpp"

#include "tools/process/child.hpp"
#include "tools/process/descriptor.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace allot::test {
namespace {

/// Whatever could lead a child to a server that is not the test's own is left out.
Words environment_with(const Words& changes) {
    Words entries = changes;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::string_view name = text.substr(0, text.find('=') + 1);
        const auto replaces = [&](const std::string& change) { return change.starts_with(name); };
        if (!name.starts_with("PMIX_SERVER_URI") && name != "ALLOT_ID=" &&
            std::ranges::none_of(changes, replaces))
            entries.emplace_back(text);
    }
    return entries;
}

/// The C library's calls would change the user of the parent's threads too.
bool become(uid_t user) {
    return syscall(SYS_setgroups, 0, nullptr) == 0 && syscall(SYS_setgid, user) == 0 &&
           syscall(SYS_setuid, user) == 0;
}

} // namespace

void eventually(const std::string& what, const std::function<bool()>& holds) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!holds()) {
        if (std::chrono::steady_clock::now() > deadline)
            ck_abort_msg("gave up waiting for %.1500s", what.c_str());
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

std::string contents(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
}

Process::Process(const Launch& launch) {
    constexpr int appending = O_WRONLY | O_CREAT | O_APPEND;
    const process::Descriptor output = process::open_file(folder_.path("out"), appending);
    const process::Descriptor errors = process::open_file(folder_.path("err"), appending);
    pid_ = process::start({.command = launch.command,
                           .environment = environment_with(launch.environment),
                           .streams = {launch.input, output.get(), errors.get()},
                           .parent_death_signal = SIGKILL,
                           .prepare = [&] { return !launch.user || become(*launch.user); }});
}

Process::~Process() {
    signal(SIGKILL);
    if (!code_)
        waitpid(pid_, nullptr, 0);
}

bool Process::running() {
    int status = 0;
    if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_)
        code_ = process::exit_code_in(status);
    return !code_;
}

void Process::signal(int number) {
    if (running())
        kill(pid_, number);
}

void Process::pause() {
    signal(SIGSTOP);
    siginfo_t change{};
    waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT);
}

Finished Process::wait() {
    eventually("a process to end", [this] { return !running(); });
    return {code_.value_or(-1), out(), err()};
}

} // namespace allot::test
