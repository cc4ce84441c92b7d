#include "tools/process/supervisor.hpp"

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
    return {128 + SIGKILL, SIGKILL, "its supervisor was killed"};
}

bool Supervisor::is_alive() const {
    char byte = 0;
    return recv(socket_.get(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

} // namespace allot::process
