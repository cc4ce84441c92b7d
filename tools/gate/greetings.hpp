#pragma once

#include "tools/events/loop.hpp"

#include <list>
#include <optional>
#include <string_view>

namespace allot::gate {

/// New connections, until each has sent its whole greeting: the first message of a PMIx peer.
class PendingGreetings {
public:
    /// The greeting comes without its header, and is still unread on the connection.
    using OnGreeting = std::function<void(process::Descriptor connection, std::string_view)>;

    PendingGreetings(events::Loop& loop, OnGreeting on_greeting)
        : loop_(loop), on_greeting_(std::move(on_greeting)) {}

    bool empty() const { return oldest_first_.empty(); }
    /// Drops the oldest connection if there are too many.
    void add(process::Descriptor connection);
    void drop_oldest() { oldest_first_.pop_front(); }
    void drop_all() { oldest_first_.clear(); }

private:
    struct Pending {
        process::Descriptor connection;
        std::size_t awaited = 1; ///< bytes that must have come before it counts as readable
        std::optional<events::Watch> readable;
        std::optional<events::Alarm> overdue;
    };

    void look_at(std::list<Pending>::iterator pending);

    events::Loop& loop_;
    const OnGreeting on_greeting_;
    std::list<Pending> oldest_first_;
};

} // namespace allot::gate
