#include "tools/gate/gate.hpp"

#include "tools/net/sockets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

namespace allot::gate {
namespace {

constexpr int most_events_in_a_call = 64;
constexpr std::chrono::seconds between_ticks{1};
/// A listener is watched again only after an accept that worked, or at a tick. So running out of
/// descriptors costs no CPU.
constexpr std::uint32_t next_connection = EPOLLIN | EPOLLONESHOT;

/// A peer on a host that has crashed or is cut off counts as gone after about a minute.
constexpr int idle_seconds_before_probes = 30;
constexpr int seconds_between_probes = 10;
constexpr int probes = 3;

void tune(int connection) {
    net::set_option(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
    net::set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds_before_probes);
    net::set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_probes);
    net::set_option(connection, IPPROTO_TCP, TCP_KEEPCNT, probes);
    // Otherwise the second of two replies in a row waits some 40 ms for the peer's delayed ACK.
    net::set_option(connection, IPPROTO_TCP, TCP_NODELAY, 1);
}

} // namespace

Gate::Gate(AdmissionRules rules, Warn warn)
    : poller_(process::checked(epoll_create1(EPOLL_CLOEXEC), "cannot watch connections")),
      admission_(std::move(rules)), warn_(std::move(warn)) {
    for (const int descriptor : {tick_.descriptor(), replies_.timer(), greetings_.descriptor()})
        watch(EPOLL_CTL_ADD, descriptor, EPOLLIN);
}

void Gate::replace_listener(int listener) {
    const std::scoped_lock lock(mutex_);
    if (libpmix_listener_ >= 0)
        return;
    libpmix_listener_ = listener;
    loopback_port_ = net::port_of(listener);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    listeners_.emplace_back(fcntl(listener, F_DUPFD_CLOEXEC, 0));
    dup3(poller_.get(), listener, O_CLOEXEC);
}

void Gate::add_listener(process::Descriptor listener) {
    const std::scoped_lock lock(mutex_);
    network_port_ = net::port_of(listener.get());
    listeners_.push_back(std::move(listener));
}

void Gate::open() {
    const std::scoped_lock lock(mutex_);
    if (libpmix_listener_ < 0)
        throw std::runtime_error("cannot guard the PMIx server: libpmix did not call our listen");
    for (const process::Descriptor& listener : listeners_)
        watch(EPOLL_CTL_ADD, listener.get(), next_connection);
}

void Gate::close() {
    const std::scoped_lock lock(mutex_);
    for (const process::Descriptor& listener : listeners_)
        watch(EPOLL_CTL_DEL, listener.get(), 0);
    listeners_.clear();
    while (!greetings_.empty())
        greetings_.drop_oldest();
    warn_ = [](const std::string& /*line*/) {};
}

bool Gate::is_peer(int descriptor) const {
    const int port = net::port_of(descriptor);
    return port != 0 && (port == loopback_port_ || port == network_port_);
}

process::Descriptor Gate::accept() {
    const std::scoped_lock lock(mutex_);
    epoll_event event{};
    for (int left = most_events_in_a_call; left > 0 && epoll_wait(poller_.get(), &event, 1, 0) > 0;
         --left) {
        if (event.data.fd == replies_.timer())
            replies_.flush();
        else if (event.data.fd == tick_.descriptor())
            on_tick();
        else if (event.data.fd != greetings_.descriptor())
            take_connection(event.data.fd);
        else if (process::Descriptor connection = admit(greetings_.next()); connection.is_open())
            return connection;
    }
    return process::Descriptor();
}

void Gate::write(int connection, std::span<const iovec> pieces) {
    if (replies_.write(connection, pieces))
        return;
    const std::scoped_lock lock(mutex_);
    warn_(fmt::format("dropped a peer that left more than {} MiB of replies unread",
                      SendQueues::most_unread_mib));
}

void Gate::watch(int operation, int descriptor, std::uint32_t events) const {
    epoll_event interest{events, {.fd = descriptor}};
    epoll_ctl(poller_.get(), operation, descriptor, &interest);
}

void Gate::take_connection(int listener) {
    process::Descriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    const bool lacks_descriptors = !connection.is_open() && (errno == EMFILE || errno == ENFILE);
    if (greetings_.empty())
        tick_.set(between_ticks);
    if (connection.is_open())
        greetings_.add(std::move(connection));
    else if (lacks_descriptors && greetings_.empty())
        return;
    else if (lacks_descriptors)
        greetings_.drop_oldest();
    watch(EPOLL_CTL_MOD, listener, next_connection);
}

process::Descriptor Gate::admit(std::optional<Greeting> greeting) {
    if (!greeting)
        return process::Descriptor();
    const int connection = greeting->connection.get();
    if (const std::optional<std::string> why = admission_.refusal(connection, greeting->bytes)) {
        warn_(*why);
        return process::Descriptor();
    }
    tune(connection);
    replies_.forget(connection);
    return std::move(greeting->connection);
}

void Gate::on_tick() {
    greetings_.drop_overdue();
    for (const process::Descriptor& listener : listeners_)
        watch(EPOLL_CTL_MOD, listener.get(), next_connection);
    tick_.set(greetings_.empty() ? std::chrono::seconds::zero() : between_ticks);
}

} // namespace allot::gate
