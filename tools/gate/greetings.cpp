#include "tools/gate/greetings.hpp"

#include <sys/epoll.h>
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

} // namespace

PendingGreetings::PendingGreetings()
    : poller_(process::checked(epoll_create1(EPOLL_CLOEXEC), "cannot watch connections")) {}

void PendingGreetings::add(process::Descriptor connection) {
    if (oldest_first_.size() >= most_pending)
        drop_oldest();
    // Edge-triggered, because the bytes stay unread.
    const int number = connection.get();
    epoll_event interest{EPOLLIN | EPOLLRDHUP | EPOLLET, {.fd = number}};
    epoll_ctl(poller_.get(), EPOLL_CTL_ADD, number, &interest);
    oldest_first_.push_back(
        {std::move(connection), std::chrono::steady_clock::now() + time_to_greet});
    by_descriptor_[number] = std::prev(oldest_first_.end());
}

std::optional<Greeting> PendingGreetings::next() {
    epoll_event event{};
    if (epoll_wait(poller_.get(), &event, 1, 0) != 1)
        return std::nullopt;
    const int connection = event.data.fd;
    const std::size_t arrived = unread_size(connection);
    const std::size_t expected = expected_size(connection);
    if (event.events != EPOLLIN || expected > sizeof(Header) + longest_greeting) {
        remove(connection);
        return std::nullopt;
    }
    if (arrived < expected)
        return std::nullopt;
    std::string bytes(expected, '\0');
    recv(connection, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
    return Greeting{remove(connection), bytes.substr(sizeof(Header))};
}

void PendingGreetings::drop_oldest() {
    remove(oldest_first_.front().connection.get());
}

void PendingGreetings::drop_overdue() {
    const auto now = std::chrono::steady_clock::now();
    while (!empty() && oldest_first_.front().deadline < now)
        drop_oldest();
}

process::Descriptor PendingGreetings::remove(int connection) {
    epoll_ctl(poller_.get(), EPOLL_CTL_DEL, connection, nullptr);
    const auto pending = by_descriptor_.extract(connection).mapped();
    process::Descriptor removed = std::move(pending->connection);
    oldest_first_.erase(pending);
    return removed;
}

} // namespace allot::gate
