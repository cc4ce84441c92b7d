#include "tools/cli/run/local_ranks.hpp"

#include "tools/command/command.hpp"
#include "tools/process/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <utility>

namespace allot::cli {
namespace {

constexpr unsigned seconds_from_term_to_kill = 10;

} // namespace

LocalRanks::LocalRanks()
    : signals_{SIGCHLD, SIGALRM, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2} {
    // If it came to us ignored, exit codes would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);
}

LocalRanks::~LocalRanks() {
    signal_all(SIGKILL);
}

void LocalRanks::start(const std::vector<std::string>& command,
                       const std::vector<std::string>& environment) {
    const int input = ranks_.empty() ? STDIN_FILENO : process::Streams::null;
    ranks_.insert(process::start({.command = command,
                                  .environment = environment,
                                  .streams = {.input = input},
                                  .parent_death_signal = SIGTERM,
                                  .prepare = [this] {
                                      limits_.apply();
                                      return true;
                                  }}));
}

int LocalRanks::wait() {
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

void LocalRanks::abort(int code) {
    fail(code > 0 && code < 256 ? code : exit_failure);
    kill(getpid(), SIGCHLD);
}

void LocalRanks::reap() {
    // Other children of this process, such as salloc, are reaped by those who started them.
    std::erase_if(ranks_, [this](pid_t rank) {
        int status = 0;
        const bool has_ended = waitpid(rank, &status, WNOHANG) > 0;
        if (has_ended)
            fail(process::exit_code_in(status));
        return has_ended;
    });
}

void LocalRanks::fail(int code) {
    int none = 0;
    code_.compare_exchange_strong(none, code);
}

void LocalRanks::signal_all(int number) const {
    for (const pid_t rank : ranks_)
        kill(rank, number);
}

} // namespace allot::cli
