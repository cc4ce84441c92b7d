#pragma once

#include "tools/gate/admission.hpp"
#include "tools/gate/greetings.hpp"
#include "tools/gate/send_queues.hpp"

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

namespace allot::gate {

/// Stands between a PMIx server's sockets and libpmix, so that no peer can stall the server or grow
/// it. libpmix gets only connections that are admitted and whose greeting has arrived.
///
/// It has no thread. In place of its listening socket, libpmix watches a descriptor that is
/// readable whenever the gate has work, and its calls of accept do that work; see tools/compat.
/// That descriptor is an epoll set, since libevent lends none for its loop.
class Gate {
public:
    using Warn = std::function<void(const std::string&)>;

    Gate(AdmissionRules rules, Warn warn);

    /// Takes over the socket on which libpmix has just begun to listen. Only the first call counts.
    void replace_listener(int listener);
    /// Adds the one socket for other hosts.
    void add_listener(process::Descriptor listener);
    /// Connections are accepted between these two calls. After `close`, `warn` is not called.
    void open();
    void close();

    int loopback_port() const { return loopback_port_; }
    bool is_listener(int descriptor) const { return descriptor == libpmix_listener_; }
    bool is_peer(int descriptor) const;

    /// Does a bounded amount of work. The result is not open if no connection is ready.
    process::Descriptor accept();
    void write(int connection, std::span<const iovec> pieces);
    /// Whether no reply is waiting to be sent, and none was sent since the last call.
    bool has_been_idle() { return replies_.has_been_idle(); }

private:
    void watch(int operation, int descriptor, std::uint32_t events) const;
    void take_connection(int listener);
    process::Descriptor admit(std::optional<Greeting> greeting);
    void on_tick();

    process::Descriptor poller_;
    Timer tick_;
    SendQueues replies_;
    std::atomic<int> libpmix_listener_ = -1;
    std::atomic<int> loopback_port_ = 0;
    std::atomic<int> network_port_ = 0;

    /// libpmix 4 accepts on a thread of its own.
    std::mutex mutex_;
    Admission admission_;
    Warn warn_;
    std::vector<process::Descriptor> listeners_;
    PendingGreetings greetings_;
};

} // namespace allot::gate
