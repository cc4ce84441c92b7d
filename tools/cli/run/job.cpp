#include "tools/cli/run/job.hpp"

#include "tools/cli/launch/process.hpp"
#include "tools/host/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <utility>

namespace allot::cli {
namespace {

constexpr unsigned seconds_from_term_to_kill = 10;

} // namespace

Job::Job() : signals_{SIGCHLD, SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2} {
    // If it came to us ignored, exit codes would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);
}

Job::~Job() {
    signal_all(SIGKILL);
}

void Job::start(const std::vector<std::string>& command,
                const std::vector<std::string>& environment) {
    sigset_t ignored_by_server;
    sigemptyset(&ignored_by_server);
    sigaddset(&ignored_by_server, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals_.former_mask());
    posix_spawnattr_setsigdefault(&attributes, &ignored_by_server);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    if (!ranks_.empty())
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    pid_t rank = 0;
    const int error =
        posix_spawnp(&rank, command[0].c_str(), &files, &attributes,
                     host::pointers_to(command).data(), host::pointers_to(environment).data());
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error != 0)
        throw cannot_run(command[0], error);
    ranks_.insert(rank);
}

int Job::wait() {
    for (bool ending = false; !ranks_.empty();) {
        const siginfo_t signal = signals_.wait();
        if (signal.si_signo == SIGCHLD)
            reap();
        else if (signal.si_signo == SIGALRM)
            signal_all(SIGKILL);
        else if (signal.si_code != SI_KERNEL) // the terminal has signalled the ranks itself
            signal_all(signal.si_signo);
        if (code_ != 0 && !std::exchange(ending, true)) {
            signal_all(SIGTERM);
            alarm(seconds_from_term_to_kill);
        }
    }
    return code_;
}

void Job::abort(int code) {
    fail(code > 0 && code < 256 ? code : exit_failure);
    kill(getpid(), SIGCHLD);
}

void Job::reap() {
    int status = 0;
    for (pid_t rank = 0; (rank = waitpid(-1, &status, WNOHANG)) > 0;)
        if (ranks_.erase(rank) != 0)
            fail(host::exit_code_in(status));
}

void Job::fail(int code) {
    int none = 0;
    code_.compare_exchange_strong(none, code);
}

void Job::signal_all(int number) const {
    for (const pid_t rank : ranks_)
        kill(rank, number);
}

} // namespace allot::cli
