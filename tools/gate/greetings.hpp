#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>
#include <list>
#include <optional>
#include <string>
#include <unordered_map>

namespace allot::gate {

/// The first message of a PMIx peer, which is still unread on its connection.
struct Greeting {
    process::Descriptor connection;
    std::string bytes; ///< without the header
};

/// New connections, until each has sent its whole greeting. It never blocks.
class PendingGreetings {
public:
    PendingGreetings();

    /// Readable when `next` may have something to do.
    int descriptor() const { return poller_.get(); }
    bool empty() const { return oldest_first_.empty(); }

    /// Drops the oldest connection if there are too many.
    void add(process::Descriptor connection);
    /// Looks at one connection on which something has happened.
    std::optional<Greeting> next();

    void drop_oldest();
    void drop_overdue();

private:
    struct Pending {
        process::Descriptor connection;
        std::chrono::steady_clock::time_point deadline;
    };

    process::Descriptor remove(int connection);

    /// Apart from the gate's, so that a flood of greetings takes only its share of the turns.
    process::Descriptor poller_;
    std::list<Pending> oldest_first_;
    std::unordered_map<int, std::list<Pending>::iterator> by_descriptor_;
};

} // namespace allot::gate
