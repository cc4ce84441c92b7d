#include "tools/gate/send_queues.hpp"

#include <fcntl.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>
#include <utility>

namespace allot::gate {
namespace {

struct Buffers {
    std::size_t room; ///< for replies
    bool has_input;
};

/// Linux calls a socket writable until its send buffer is two thirds full.
Buffers buffers_of(int socket) {
    std::array<std::uint32_t, SK_MEMINFO_VARS> memory{};
    socklen_t size = sizeof memory;
    getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory.data(), &size);
    const std::uint32_t half = memory[SK_MEMINFO_SNDBUF] / 2;
    return {half - std::min(half, memory[SK_MEMINFO_WMEM_QUEUED]),
            memory[SK_MEMINFO_RMEM_ALLOC] > 0};
}

process::Descriptor duplicate(int socket) {
    return process::Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0));
}

/// How many bytes the socket took. Nothing if its connection has ended.
std::optional<std::size_t> send_some(int socket, std::span<const iovec> pieces) {
    const msghdr message{.msg_iov = const_cast<iovec*>(pieces.data()), .msg_iovlen = pieces.size()};
    const ssize_t sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        return std::nullopt;
    return std::max<ssize_t>(sent, 0);
}

/// libpmix then reads the end of the stream, and none of the requests that were left.
void hang_up(int connection) {
    shutdown(connection, SHUT_RDWR);
    recv(connection, nullptr, INT_MAX, MSG_TRUNC | MSG_DONTWAIT);
}

} // namespace

std::size_t size_of(std::span<const iovec> pieces) {
    std::size_t size = 0;
    for (const iovec& piece : pieces)
        size += piece.iov_len;
    return size;
}

bool SendQueues::write(int connection, std::span<const iovec> pieces) {
    const std::size_t size = size_of(pieces);
    const std::scoped_lock lock(mutex_);
    has_written_ = true;
    const auto [room, has_input] = buffers_of(connection);
    std::size_t sent = 0;
    if (!queues_.contains(connection)) {
        // With no descriptor to spare, a reply goes out at once.
        process::Descriptor socket = has_input ? duplicate(connection) : process::Descriptor();
        if (!socket.is_open()) {
            sent = size <= room ? send_some(connection, pieces).value_or(size) : 0;
            if (sent == size)
                return true;
            socket = duplicate(connection);
        }
        // Setting a timer that is about to fire would put off other peers' replies.
        if (!std::exchange(is_due_soon_, true))
            loop_.post([this] {
                pauses_.reset();
                timer_.set(pauses_.next());
            });
        queues_[connection].socket = std::move(socket);
    }
    Queue& queue = queues_.at(connection);
    if (!queue.socket.is_open() || queue.bytes.size() - queue.sent > most_unread_mib << 20) {
        queues_.erase(connection);
        hang_up(connection);
        return false;
    }
    for (const iovec& piece : pieces)
        queue.bytes.append(static_cast<const char*>(piece.iov_base), piece.iov_len);
    queue.sent += sent;
    if (!has_input && sent == 0 && queue.send(room) && queue.bytes.empty())
        queues_.erase(connection);
    return true;
}

bool SendQueues::Queue::send(std::size_t room) {
    const std::size_t left = bytes.size() - sent;
    const iovec piece{&bytes[sent], std::min(left, room)};
    const std::size_t taken = send_some(socket.get(), {&piece, 1}).value_or(left);
    sent += taken;
    if (sent > bytes.size() / 2)
        bytes.erase(0, std::exchange(sent, 0));
    return taken > 0;
}

void SendQueues::forget(int connection) {
    const std::scoped_lock lock(mutex_);
    queues_.erase(connection);
}

void SendQueues::flush() {
    const std::scoped_lock lock(mutex_);
    is_due_soon_ = false;
    for (auto entry = queues_.begin(); entry != queues_.end();) {
        Queue& queue = entry->second;
        if (queue.send(buffers_of(queue.socket.get()).room))
            pauses_.reset();
        entry = queue.bytes.empty() ? queues_.erase(entry) : std::next(entry);
    }
    if (!queues_.empty())
        timer_.set(pauses_.next());
}

bool SendQueues::has_been_idle() {
    const std::scoped_lock lock(mutex_);
    return !std::exchange(has_written_, false) && queues_.empty();
}

} // namespace allot::gate
