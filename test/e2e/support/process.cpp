#include "test/e2e/support/process.hpp"

#include "tools/host/descriptor.hpp"
#include "tools/host/process.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace allot::test {
namespace {

using host::checked;
using host::Descriptor;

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

Descriptor opened(const std::string& path, int flags) {
    return Descriptor(checked(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR), path));
}

bool become(uid_t user) {
    return setgroups(0, nullptr) == 0 && setgid(user) == 0 && setuid(user) == 0;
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
    const Words environment = environment_with(launch.environment);
    const std::vector<char*> arguments = host::pointers_to(launch.command);
    const std::vector<char*> variables = host::pointers_to(environment);
    const Descriptor nothing = opened("/dev/null", O_RDONLY);
    const Descriptor output = opened(folder_.path("out"), O_WRONLY | O_CREAT | O_APPEND);
    const Descriptor errors = opened(folder_.path("err"), O_WRONLY | O_CREAT | O_APPEND);

    pid_ = checked(fork(), "fork");
    if (pid_ > 0)
        return;
    dup2(launch.input >= 0 ? launch.input : nothing.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    if (!launch.user || become(*launch.user)) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execvpe(arguments[0], arguments.data(), variables.data());
    }
    perror(arguments[0]);
    _exit(127);
}

Process::~Process() {
    signal(SIGKILL);
    if (!code_)
        waitpid(pid_, nullptr, 0);
}

bool Process::running() {
    int status = 0;
    if (!code_ && waitpid(pid_, &status, WNOHANG) == pid_)
        code_ = host::exit_code_in(status);
    return !code_;
}

void Process::signal(int number) {
    if (running())
        kill(pid_, number);
}

Finished Process::wait() {
    eventually("a process to end", [this] { return !running(); });
    return {code_.value_or(-1), out(), err()};
}

} // namespace allot::test
