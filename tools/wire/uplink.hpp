#pragma once

#include "tools/wire/contact.hpp"
#include "tools/wire/messages.hpp"

#include <stdexcept>

namespace allot::wire {

class NoDispatcher : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A worker's or a submitter's one connection to the dispatcher. It is never made again, so every
/// message arrives once and in order until it ends.
///
/// The kernel decides when the dispatcher's host has been silent for too long. So a dispatcher that
/// is only suspended keeps its connections.
class Uplink {
public:
    struct Callbacks {
        std::function<void(Message&)> on_message;
        /// After the last message. `was_silent` is false if the dispatcher's host has closed it.
        std::function<void(bool was_silent)> on_end;
    };

    /// Blocks until both ends have proved that they have the key. Throws NoDispatcher.
    Uplink(events::Loop& loop, const Contact& contact, Patience patience, Callbacks callbacks);
    /// Waits a little for what has been sent to leave.
    ~Uplink();

    /// Does nothing after the end.
    void send(const Message& message);
    events::Seconds silence() const;
    /// The dispatcher sees the connection end only when every copy of this is closed.
    int descriptor() const;

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

} // namespace allot::wire
