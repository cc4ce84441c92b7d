#pragma once

#include "attrs/info.hpp"

#include <cstdint>
#include <optional>

// What passes between a Client in the test and its proxy process. PMIx packs the infos, so that
// they arrive with whatever types and flags the test gave them.

namespace allot::test {

struct Message {
    enum class Kind : std::int32_t { hello, allocate, query, reply, event };

    Kind kind = Kind::hello;
    std::int32_t ticket = 0;
    /// A directive or a status. In a query, how many of the first infos stand for its keys.
    std::int32_t code = 0;
    InfoArray infos;
};

void send_message(int socket, const Message& message);
/// Blocks. Nothing comes once the other end has closed.
std::optional<Message> receive_message(int socket);

} // namespace allot::test
