#pragma once

#include "tools/events/loop.hpp"
#include "tools/process/backoff.hpp"

#include <sys/uio.h>

#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

namespace allot::gate {

std::size_t size_of(std::span<const iovec> pieces);

/// Holds the replies that peers have not read yet, up to a bound for each.
///
/// libpmix has a queue of its own, which has no bound and is not freed when the peer goes. It hands
/// a reply over whenever the socket is writable. So this class fills no socket more than half, and
/// libpmix's queue stays empty. The price is that no event says when a peer has read, and a timer
/// has to try again.
///
/// Waking a peer costs more than most requests do. So while more of a peer's requests are unread,
/// its replies are held too, and go out with the last of them or when the timer next fires.
class SendQueues {
public:
    static constexpr std::size_t most_unread_mib = 32;

    /// The timer runs on `loop`. Any thread may make the other calls.
    explicit SendQueues(events::Loop& loop) : loop_(loop), timer_(loop, [this] { flush(); }) {}

    /// Sends or queues all the pieces. False if the peer is too far behind, and has been dropped.
    bool write(int connection, std::span<const iovec> pieces);
    /// For a descriptor's number that has passed to a new connection.
    void forget(int connection);

    /// Whether nothing is queued, and nothing was written since the last call.
    bool has_been_idle();

private:
    struct Queue {
        process::Descriptor socket; ///< a duplicate, since libpmix closes its own without notice
        std::string bytes;
        std::size_t sent = 0;

        /// Sends up to `room` bytes, and returns whether any went.
        bool send(std::size_t room);
    };

    void flush();

    events::Loop& loop_;
    std::mutex mutex_;
    std::unordered_map<int, Queue> queues_;
    events::Alarm timer_;
    process::Backoff pauses_{std::chrono::milliseconds{1}, std::chrono::milliseconds{128}};
    bool is_due_soon_ = false; ///< a write has set the timer since the last flush
    bool has_written_ = false;
};

} // namespace allot::gate
