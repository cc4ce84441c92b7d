#include "tools/gate/greetings.hpp"

#include "tools/net/sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstdint>

namespace allot::gate {
namespace {

constexpr std::chrono::seconds time_to_greet{30};
constexpr std::size_t most_pending = 1024;
constexpr std::size_t longest_greeting = 128 << 10; // libpmix's PMIX_MAX_CRED_SIZE

/// libpmix's pmix_ptl_hdr_t. In a greeting it is in the host's byte order.
struct Header {
    std::uint32_t sender, tag, size, padding;
};

/// The size of the whole greeting, as far as is known yet.
std::size_t expected_size(int connection) {
    Header header{};
    const ssize_t size = recv(connection, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT);
    return sizeof header + (size == sizeof header ? header.size : 0);
}

std::size_t unread_size(int connection) {
    int size = 0;
    ioctl(connection, FIONREAD, &size);
    return size;
}

bool is_established(int connection) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(connection, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info.tcpi_state == TCP_ESTABLISHED;
}

/// The bytes stay unread, and would otherwise wake the loop again at once.
void await_bytes(int connection, std::size_t size) {
    net::set_option(connection, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(size));
}

} // namespace

void PendingGreetings::add(process::Descriptor connection) {
    if (oldest_first_.size() >= most_pending)
        drop_oldest();
    const auto pending = oldest_first_.emplace(oldest_first_.end());
    pending->connection = std::move(connection);
    pending->overdue.emplace(loop_, [=, this] { oldest_first_.erase(pending); }).set(time_to_greet);
    pending->readable.emplace(loop_, pending->connection.get(), events::Watch::For::reading,
                              [=, this] { look_at(pending); });
}

void PendingGreetings::look_at(std::list<Pending>::iterator pending) {
    const int socket = pending->connection.get();
    const std::size_t arrived = unread_size(socket);
    const std::size_t expected = expected_size(socket);
    if (arrived < pending->awaited || expected > sizeof(Header) + longest_greeting ||
        !is_established(socket)) {
        oldest_first_.erase(pending);
    } else if (arrived < expected) {
        await_bytes(socket, pending->awaited = expected);
    } else {
        std::string bytes(expected, '\0');
        recv(socket, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
        await_bytes(socket, 1);
        process::Descriptor connection = std::move(pending->connection);
        oldest_first_.erase(pending);
        on_greeting_(std::move(connection), std::string_view{bytes}.substr(sizeof(Header)));
    }
}

} // namespace allot::gate
