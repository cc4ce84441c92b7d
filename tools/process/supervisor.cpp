#include "tools/process/supervisor.hpp"

#include "tools/process/orders.hpp"
#include "tools/process/supervise.hpp"

#include <csignal>

namespace allot::process {

Supervisor::Supervisor(const std::vector<int>& held) {
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    const pid_t group = getpgrp();
    pid_ = checked(fork(), "cannot start a supervisor");
    if (pid_ == 0)
        supervise(theirs.get(), held, group);
    socket_ = std::move(ours);
}

Supervisor::~Supervisor() {
    // A supervisor that is being forked just now has a copy of the socket, so closing is not
    // enough.
    shutdown(socket_.get(), SHUT_WR);
    wait_for(pid_);
}

void Supervisor::start(const Task& task) {
    send_task(socket_.get(), task);
}

Exit Supervisor::wait() {
    if (std::optional<Exit> exit = receive_exit(socket_.get()))
        return std::move(*exit);
    is_alive_ = false;
    return {128 + SIGKILL, SIGKILL, "its supervisor was killed"};
}

void Supervisor::signal(int number) const {
    send_order(socket_.get(), {Order::Kind::signal, number});
}

void Supervisor::stop(std::chrono::milliseconds grace) const {
    send_order(socket_.get(), {Order::Kind::stop, grace.count()});
}

std::unique_ptr<Supervisor> SupervisorPool::take() {
    const std::scoped_lock lock{mutex_};
    if (idle_.empty())
        return std::make_unique<Supervisor>();
    std::unique_ptr<Supervisor> supervisor = std::move(idle_.back());
    idle_.pop_back();
    return supervisor;
}

void SupervisorPool::put_back(std::unique_ptr<Supervisor> supervisor) {
    const std::scoped_lock lock{mutex_};
    if (supervisor->is_alive())
        idle_.push_back(std::move(supervisor));
}

} // namespace allot::process
