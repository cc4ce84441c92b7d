#pragma once

#include "tools/events/loop_thread.hpp"
#include "tools/gate/admission.hpp"
#include "tools/gate/greetings.hpp"
#include "tools/gate/send_queues.hpp"

#include <atomic>
#include <deque>
#include <list>
#include <mutex>

namespace allot::gate {

/// Stands between a PMIx server's sockets and libpmix, so that no peer can stall the server or grow
/// it. libpmix gets only connections that are admitted and whose greeting has arrived.
///
/// It has a thread of its own, so a flood of connections takes no time from requests. In place of
/// its listening socket, libpmix watches a descriptor that is readable while a connection is ready
/// for it; see tools/compat.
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

    /// The result is not open if no connection is ready.
    process::Descriptor accept();
    void write(int connection, std::span<const iovec> pieces);
    /// Whether no reply is waiting to be sent, and none was sent since the last call.
    bool has_been_idle() { return replies_.has_been_idle(); }

private:
    struct Listener {
        process::Descriptor socket;
        std::optional<events::Watch> readable;
    };

    void keep_listener(process::Descriptor socket);
    void watch_listeners(bool is_on);
    void take_connection(int listener);
    void admit(process::Descriptor connection, std::string_view greeting);

    events::Loop loop_;
    SendQueues replies_{loop_};
    std::atomic<int> libpmix_listener_ = -1;
    std::atomic<int> loopback_port_ = 0;
    std::atomic<int> network_port_ = 0;

    std::mutex mutex_;
    std::deque<process::Descriptor> admitted_;
    process::Interrupt has_admitted_;

    // Only the gate's thread uses these.
    Admission admission_;
    Warn warn_;
    std::list<Listener> listeners_;
    events::Alarm listen_again_;
    PendingGreetings greetings_;

    events::LoopThread thread_;
};

} // namespace allot::gate
