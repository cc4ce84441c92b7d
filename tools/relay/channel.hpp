#pragma once

#include "attrs/info.hpp"
#include "tools/process/descriptor.hpp"

#include <cstdint>
#include <mutex>
#include <optional>

// A PMIx server cannot be a tool of a second server: libpmix hands its requests straight back to
// it. So a launcher's daemon passes its upcalls to a child process, the relay, which is a tool of
// allotd. This is the socket pair between the two, and never leaves the host.

namespace allot::relay {

struct Message {
    enum class Kind : std::uint32_t { allocate, query, reply, event };

    struct Header {
        Kind kind = Kind::reply;
        std::int32_t code = 0; ///< the directive, the status or the event
        std::uint64_t id = 0;  ///< pairs a reply with its request
        pmix_proc_t proc{};    ///< who asks, or whom the event is for
        pmix_key_t key{};      ///< of a query
    } header;
    InfoArray infos;
};

/// Infos are packed by libpmix, which must be initialised at both ends.
class Channel {
public:
    explicit Channel(process::Descriptor socket) : socket_(std::move(socket)) {}

    /// Any thread may send. Gives PMIX_ERR_UNREACH if the other end has gone.
    pmix_status_t send(const Message::Header& header, Infos infos);
    /// Blocks. Gives nothing once either end has hung up.
    std::optional<Message> receive() const;
    void hang_up() const;
    /// While a copy is open, the other end does not notice that this one has died.
    process::Descriptor copy() const;

private:
    process::Descriptor socket_;
    std::mutex sending_;
};

} // namespace allot::relay
