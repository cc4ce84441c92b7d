#include "tools/process/supervise.hpp"

#include "tools/process/cgroup.hpp"
#include "tools/process/descendants.hpp"
#include "tools/process/orders.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdio>

namespace allot::process {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int cannot_execute = 126;

bool is_network_socket(int descriptor) {
    int domain = 0;
    socklen_t size = sizeof domain;
    return getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
           (domain == AF_INET || domain == AF_INET6);
}

/// Leaves open what an exec would, for the tasks to inherit, and the owner's connections.
void close_private_files(int socket, const std::vector<int>& held) {
    std::vector<int> numbers;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"})
        numbers.push_back(std::stoi(entry.path().filename()));
    for (const int number : numbers) {
        if (number <= STDERR_FILENO || number == socket || std::ranges::count(held, number) > 0)
            continue;
        if (is_network_socket(number))
            fcntl(number, F_SETFD, FD_CLOEXEC);
        else if (fcntl(number, F_GETFD) == FD_CLOEXEC)
            close(number);
    }
}

/// Whatever kills the owner by its group or its name, or with a signal that can be blocked, must
/// leave the supervisor to clean up. Returns a descriptor that reports SIGCHLD.
Descriptor detach_from_owner() {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return Descriptor{checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")};
}

/// An affinity mask of any size.
class CpuMask {
public:
    explicit CpuMask(const IdSet& cpus)
        : sets_(cpus.empty() ? 0 : cpus.ranges().back().last / CPU_SETSIZE + 1) {
        for (const auto [first, last] : cpus.ranges())
            for (std::int64_t cpu = first; cpu <= last; ++cpu)
                CPU_SET_S(cpu, bytes(), sets_.data());
    }

    bool bind() const { return sets_.empty() || sched_setaffinity(0, bytes(), sets_.data()) == 0; }

private:
    std::size_t bytes() const { return sets_.size() * sizeof(cpu_set_t); }

    std::vector<cpu_set_t> sets_;
};

/// One task, from its start until its last descendant has gone.
class RunningTask {
public:
    RunningTask(Task task, pid_t group, const std::filesystem::path& cgroups)
        : is_launcher_(task.is_launcher) {
        if (!cgroups.empty() && !task.cpus.empty())
            cgroup_.emplace(cgroups, task);
        if (const auto path = find_variable(task.environment, "PATH"))
            setenv("PATH", path->c_str(), 1);
        const CpuMask mask{task.cpus};
        bool refused = false;
        const auto confine = [&] {
            refused = (cgroup_ && !cgroup_->enter()) || !mask.bind();
            return !refused;
        };
        try {
            first_ = start({.command = std::move(task.command),
                            .environment = std::move(task.environment),
                            .streams = task.streams,
                            .directory = task.directory,
                            .group = group,
                            .parent_death_signal = is_launcher_ ? SIGTERM : SIGKILL,
                            .prepare = confine});
        } catch (const ProgramError&) {
            if (refused)
                throw std::runtime_error(fmt::format("cannot bind to CPUs {}", task.cpus.text()));
            throw;
        }
    }
    RunningTask(const RunningTask&) = delete;
    RunningTask& operator=(const RunningTask&) = delete;
    ~RunningTask() { kill_descendants(); }

    void signal(int number) const {
        if (!exit_)
            kill(first_, number);
    }

    void stop(milliseconds grace) {
        if (!deadline_ && is_launcher_)
            signal(SIGTERM);
        else if (!deadline_)
            signal_descendants(SIGTERM);
        const Clock::time_point end = Clock::now() + (is_launcher_ ? launcher_grace : grace);
        deadline_ = std::min(deadline_.value_or(end), end);
    }

    /// As poll takes it.
    int milliseconds_left() const {
        if (!deadline_)
            return -1;
        const auto left = std::chrono::ceil<milliseconds>(*deadline_ - Clock::now());
        return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
    }

    /// Reaps, and says how the task ended if it has. While it is being stopped, the processes that
    /// it started have the rest of the grace period too.
    std::optional<Exit> check() {
        int status = 0;
        pid_t reaped = 0;
        while ((reaped = waitpid(-1, &status, WNOHANG)) > 0)
            if (reaped == first_)
                exit_ = Exit{exit_code_in(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        if (milliseconds_left() == 0)
            return exit_.value_or(Exit{128 + SIGKILL, SIGKILL});
        const bool others_have_time = reaped == 0 && deadline_ && !is_launcher_;
        return others_have_time ? std::nullopt : exit_;
    }

private:
    bool is_launcher_;
    std::optional<TaskCgroup> cgroup_;
    pid_t first_ = 0;
    std::optional<Exit> exit_;
    std::optional<Clock::time_point> deadline_;
};

class Supervision {
public:
    Supervision(int socket, pid_t group) : socket_(socket), group_(group) {}

    void run() {
        while (has_owner_ || task_) {
            std::array<pollfd, 2> watched{
                {{has_owner_ ? socket_ : -1, POLLIN}, {child_signals_.get(), POLLIN}}};
            poll(watched.data(), watched.size(), task_ ? task_->milliseconds_left() : -1);
            if (watched[0].revents != 0)
                obey(receive_order(socket_));
            if (signalfd_siginfo signal{}; watched[1].revents != 0)
                checked(read(child_signals_.get(), &signal, sizeof signal), "signalfd");
            if (const std::optional<Exit> exit = task_ ? task_->check() : std::nullopt) {
                task_.reset();
                send_exit(socket_, *exit);
            }
        }
    }

private:
    void obey(std::optional<ReceivedOrder> received) {
        has_owner_ = received.has_value();
        if (received && received->order.kind == Order::Kind::start)
            start_task(std::move(received->task));
        else if (task_ && !received)
            task_->stop(milliseconds{0});
        else if (task_ && received->order.kind == Order::Kind::signal)
            task_->signal(static_cast<int>(received->order.value));
        else if (task_)
            task_->stop(milliseconds{received->order.value});
    }

    void start_task(Task task) {
        try {
            task_.emplace(std::move(task), group_, cgroups_);
        } catch (const ProgramError& error) {
            send_exit(socket_, {.code = error.exit_code(), .error = error.what()});
        } catch (const std::exception& error) {
            send_exit(socket_, {.code = cannot_execute, .error = error.what()});
        }
    }

    int socket_;
    pid_t group_;
    Descriptor child_signals_ = detach_from_owner();
    std::filesystem::path cgroups_ = delegated_cgroup();
    std::optional<RunningTask> task_;
    bool has_owner_ = true;
};

} // namespace

void supervise(int socket, const std::vector<int>& held, pid_t group) noexcept {
    try {
        close_private_files(socket, held);
        Supervision{socket, group}.run();
    } catch (const std::exception& error) {
        dprintf(STDERR_FILENO, "allot: a supervisor has failed: %s\n", error.what());
    }
    _exit(0); // the owner's buffers and exit handlers are not ours to run
}

} // namespace allot::process
