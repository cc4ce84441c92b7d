#pragma once

#include "tools/events/loop.hpp"

#include <zmq.hpp>

#include <optional>

// What both ends of a connection need of ZeroMQ. Only this folder includes it.

namespace allot::wire {

std::string public_key_of(const std::string& secret_key);

/// Its queues have no limit, so that no send blocks or drops; messages bound what is in flight.
zmq::socket_t unbounded_socket(zmq::context_t& context, zmq::socket_type type);

/// Says when a socket's connections come and go.
class SocketMonitor {
public:
    struct Change {
        int event = 0; ///< ZMQ_EVENT_*
        int descriptor = 0;
    };

    SocketMonitor(zmq::context_t& context, zmq::socket_t& watched, int events);

    /// Never blocks.
    std::optional<Change> next();
    zmq::socket_t& socket() { return events_; }

private:
    zmq::socket_t events_;
};

/// ZeroMQ's descriptor signals only a change, which any call on the socket may swallow. So the
/// callback must receive until nothing is left, and each send must be followed by `trigger`.
class SocketWatch : public events::Watch {
public:
    SocketWatch(events::Loop& loop, zmq::socket_t& socket, std::function<void()> callback)
        : Watch(loop, socket.get(zmq::sockopt::fd), For::reading, std::move(callback)) {
        trigger();
    }
};

} // namespace allot::wire
