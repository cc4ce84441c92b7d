#pragma once

#include "tools/wire/contact.hpp"
#include "tools/wire/messages.hpp"

namespace allot::wire {

/// Names one connection, and is never used again. 0 is none.
using PeerId = std::uint64_t;

/// The dispatcher's end of every Uplink. It makes a new key, and admits only those who have it.
/// It answers each Ping and Dismiss.
class Router {
public:
    struct Callbacks {
        std::function<void(PeerId, Message&)> on_message;
        std::function<void(PeerId)> on_end; ///< after the peer's last message
    };

    /// At first only processes of this host can connect, and it listens on no network port.
    Router(events::Loop& loop, Patience patience, Callbacks callbacks);
    ~Router();

    /// Listens on every interface from now on.
    void open_to_network();
    const Contact& contact() const;

    /// False if the message is certain not to arrive. Never blocks, or calls back.
    bool send(PeerId peer, const Message& message);

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace allot::wire
