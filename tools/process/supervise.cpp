#include "tools/process/supervise.hpp"

#include "matcher/text/words.hpp"
#include "tools/process/cgroup.hpp"
#include "tools/process/cpu_claim.hpp"
#include "tools/process/descendants.hpp"
#include "tools/process/files.hpp"
#include "tools/process/memory_watch.hpp"
#include "tools/process/orders.hpp"
#include "tools/process/signals.hpp"
#include "tools/process/wait.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

namespace allot::process {
namespace {

/// Leaves open what an exec would, for the tasks to inherit, and what is held.
void close_private_files(int socket, const std::vector<int>& held) {
    for (const int number : open_descriptors())
        if (number != socket && std::ranges::count(held, number) == 0 &&
            fcntl(number, F_GETFD) == FD_CLOEXEC)
            close(number);
}

/// Whatever kills the owner by its group or its name, or with a signal that can be blocked, must
/// leave the supervisor to clean up. Returns a descriptor that reports SIGCHLD.
Descriptor detach_from_owner() {
    block_all_signals();
    std::signal(SIGCHLD, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "supervisor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return signal_descriptor(signal_set({SIGCHLD}));
}

/// An affinity mask of any size.
class CpuMask {
public:
    explicit CpuMask(const IdSet& cpus)
        : sets_(cpus.empty() ? 0 : cpus.ranges().back().last / CPU_SETSIZE + 1) {
        for (const std::int64_t cpu : cpus.ids())
            CPU_SET_S(cpu, bytes(), sets_.data());
    }

    bool bind() const { return sets_.empty() || sched_setaffinity(0, bytes(), sets_.data()) == 0; }

private:
    std::size_t bytes() const { return sets_.size() * sizeof(cpu_set_t); }

    std::vector<cpu_set_t> sets_;
};

/// A batch system may signal every process of a job, and the task must not hear that twice.
bool has_received(int number) {
    const sigset_t only = signal_set({number});
    const timespec at_once{};
    return sigtimedwait(&only, nullptr, &at_once) == number;
}

std::string server_of(const Task& task) {
    return find_variable(task.environment, "ALLOT_SERVER")
        .value_or(find_variable(task.environment, "PMIX_SERVER_URI").value_or(""));
}

/// One task, from its start until its last descendant has gone.
class RunningTask {
public:
    RunningTask(Task task, pid_t group)
        : has_group_(task.own_session), claim_(task.cpus, server_of(task)) {
        task.cpus = claim_.cpus();
        if (const auto cgroups = delegated_cgroup(task.environment);
            !cgroups.empty() && !task.cpus.empty()) {
            cgroup_.emplace(cgroups, task);
            // A cgroup that the task made beside its own would escape its limits.
            set_variable(task.environment, cgroup_variable, "none");
        }
        if (task.memory_mib > 0)
            memory_.emplace(task.memory_mib);
        if (!task.channels.empty())
            set_variable(task.environment, channels_variable, joined(task.channels, " "));
        launch(std::move(task), group);
    }
    RunningTask(const RunningTask&) = delete;
    RunningTask& operator=(const RunningTask&) = delete;
    ~RunningTask() { kill_descendants(has_group_ ? first_ : 0); }

    void obey(Order order) {
        using enum Order::Kind;
        if (order.kind == kill)
            is_killed_ = true;
        else if (order.kind == terminate && !std::exchange(is_stopping_, true) &&
                 !has_received(SIGTERM))
            signal_descendants(SIGTERM);
        else if (order.kind != terminate && !exit_ &&
                 !((order.kind == relay || order.kind == relay_to_group) &&
                   has_received(order.signal)))
            ::kill(has_group_ && (order.kind == signal_group || order.kind == relay_to_group)
                       ? -first_
                       : first_,
                   order.signal);
    }

    Timeout time_to_next_check() const {
        return memory_ && !exit_ ? Timeout{memory_->time_to_next_look()} : std::nullopt;
    }

    /// Reaps, and says how the task ended if it has. While it is being stopped, the processes that
    /// it started have the rest of the grace period too.
    std::optional<Exit> check() {
        int status = 0;
        pid_t reaped = 0;
        while ((reaped = reap_any(status)) > 0)
            if (reaped == first_)
                exit_ = Exit{exit_code_in(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        const bool looks_exceeded = memory_ && !exit_ && memory_->is_exceeded();
        if (cgroup_ && cgroup_->limits_memory() ? cgroup_->ran_out_of_memory() : looks_exceeded)
            return Exit{.code = 128 + SIGKILL, .signal = SIGKILL, .exceeded_memory = true};
        if (is_killed_)
            return exit_.value_or(Exit{128 + SIGKILL, SIGKILL});
        const bool others_have_time = reaped == 0 && is_stopping_;
        return others_have_time ? std::nullopt : exit_;
    }

    std::int64_t watched_peak_kib() const { return memory_ ? memory_->peak_kib() : 0; }

private:
    void launch(Task task, pid_t group) {
        if (const auto path = find_variable(task.environment, "PATH"))
            setenv("PATH", path->c_str(), 1);
        const CpuMask mask{task.cpus};
        bool refused = false;
        const auto confine = [&] {
            refused = (cgroup_ && !cgroup_->enter()) || !mask.bind();
            for (const int channel : task.channels)
                fcntl(channel, F_SETFD, 0);
            if (task.limits)
                task.limits->apply();
            return !refused;
        };
        try {
            first_ = start({.command = std::move(task.command),
                            .environment = std::move(task.environment),
                            .streams = task.streams,
                            .directory = task.directory,
                            .group = has_group_ ? std::nullopt : std::optional{group},
                            .own_session = has_group_,
                            .parent_death_signal = SIGKILL,
                            .prepare = confine});
        } catch (const ProgramError&) {
            if (refused)
                throw std::runtime_error(fmt::format("cannot bind to CPUs {}", task.cpus.text()));
            throw;
        }
    }

    bool has_group_;
    CpuClaim claim_;
    std::optional<TaskCgroup> cgroup_;
    std::optional<MemoryWatch> memory_;
    pid_t first_ = 0;
    std::optional<Exit> exit_;
    bool is_stopping_ = false;
    bool is_killed_ = false;
};

class Supervision {
public:
    Supervision(int socket, pid_t group) : socket_(socket), group_(group) {}

    void run() {
        while (true) {
            const std::optional<std::size_t> ready =
                wait_for_any(std::array{socket_, child_signals_.get()},
                             task_ ? task_->time_to_next_check() : std::nullopt);
            if (ready == 0U && !obey(receive_order(socket_)))
                return;
            if (signalfd_siginfo signal{}; ready == 1U)
                checked(read(child_signals_.get(), &signal, sizeof signal), "signalfd");
            if (std::optional<Exit> exit = task_ ? task_->check() : std::nullopt)
                end_task(std::move(*exit));
        }
    }

private:
    /// Returns false once the owner has gone.
    bool obey(std::optional<ReceivedOrder> received) {
        if (received && received->order.kind == Order::Kind::start)
            start_task(std::move(received->task));
        else if (received && task_)
            task_->obey(received->order);
        return received.has_value();
    }

    void end_task(Exit exit) {
        const std::int64_t watched = task_->watched_peak_kib();
        task_.reset();
        exit.use = take_use_of_reaped();
        exit.use.peak_memory_kib = std::max(exit.use.peak_memory_kib, watched);
        send_exit(socket_, exit);
    }

    void start_task(Task task) {
        try {
            task_.emplace(std::move(task), group_);
        } catch (const ProgramError& error) {
            send_exit(socket_, {.code = error.exit_code(), .error = error.what()});
        } catch (const std::exception& error) {
            send_exit(socket_, {.code = cannot_execute, .error = error.what()});
        }
    }

    int socket_;
    pid_t group_;
    Descriptor child_signals_ = detach_from_owner();
    std::optional<RunningTask> task_;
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
