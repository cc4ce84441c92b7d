#include "tools/gate/gate.hpp"

#include "tools/net/sockets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

namespace allot::gate {
namespace {

/// So that running out of descriptors costs no CPU.
constexpr std::chrono::seconds pause_without_descriptors{1};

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
    : admission_(std::move(rules)), warn_(std::move(warn)),
      listen_again_(loop_, [this] { watch_listeners(true); }),
      greetings_(loop_, std::bind_front(&Gate::admit, this)),
      thread_(loop_, [this](const std::exception& fault) { warn_(fault.what()); }) {}

void Gate::replace_listener(int listener) {
    if (int none = -1; !libpmix_listener_.compare_exchange_strong(none, listener))
        return;
    loopback_port_ = net::port_of(listener);
    fcntl(listener, F_SETFL, O_NONBLOCK);
    keep_listener(process::Descriptor{fcntl(listener, F_DUPFD_CLOEXEC, 0)});
    dup3(has_admitted_.descriptor(), listener, O_CLOEXEC);
}

void Gate::add_listener(process::Descriptor listener) {
    network_port_ = net::port_of(listener.get());
    keep_listener(std::move(listener));
}

void Gate::keep_listener(process::Descriptor socket) {
    thread_.call([&] { listeners_.emplace_back().socket = std::move(socket); });
}

void Gate::open() {
    if (libpmix_listener_ < 0)
        throw std::runtime_error("cannot guard the PMIx server: libpmix did not call our listen");
    thread_.call([this] {
        for (Listener& listener : listeners_)
            listener.readable.emplace(
                loop_, listener.socket.get(), events::Watch::For::reading,
                [this, &listener] { take_connection(listener.socket.get()); });
    });
}

void Gate::close() {
    thread_.call([this] {
        listeners_.clear();
        greetings_.drop_all();
        warn_ = [](const std::string& /*line*/) {};
    });
    const std::scoped_lock lock(mutex_);
    admitted_.clear();
}

bool Gate::is_peer(int descriptor) const {
    const int port = net::port_of(descriptor);
    return port != 0 && (port == loopback_port_ || port == network_port_);
}

process::Descriptor Gate::accept() {
    const std::scoped_lock lock(mutex_);
    process::Descriptor connection;
    if (!admitted_.empty()) {
        connection = std::move(admitted_.front());
        admitted_.pop_front();
    }
    if (admitted_.empty())
        has_admitted_.clear();
    return connection;
}

void Gate::write(int connection, std::span<const iovec> pieces) {
    if (!replies_.write(connection, pieces))
        loop_.post([this] {
            warn_(fmt::format("dropped a peer that left more than {} MiB of replies unread",
                              SendQueues::most_unread_mib));
        });
}

void Gate::watch_listeners(bool is_on) {
    for (Listener& listener : listeners_)
        listener.readable->enable(is_on);
}

void Gate::take_connection(int listener) {
    process::Descriptor connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (connection.is_open())
        return greetings_.add(std::move(connection));
    if (errno != EMFILE && errno != ENFILE)
        return;
    if (!greetings_.empty())
        return greetings_.drop_oldest();
    watch_listeners(false);
    listen_again_.set(pause_without_descriptors);
}

void Gate::admit(process::Descriptor connection, std::string_view greeting) {
    if (const std::optional<std::string> why = admission_.refusal(connection.get(), greeting))
        return warn_(*why);
    tune(connection.get());
    replies_.forget(connection.get());
    const std::scoped_lock lock(mutex_);
    admitted_.push_back(std::move(connection));
    has_admitted_.raise();
}

} // namespace allot::gate
