#pragma once

#include "tools/events/loop.hpp"

#include <optional>
#include <string>

namespace allot::cli {

/// Reads this process's standard input for a rank. The first piece is only looked at, and is taken
/// once the rank has read from it. So a program that reads nothing leaves the input to the next, as
/// in `while read name; do allot exec ...; done`.
class StandardInput {
public:
    /// No data is the end.
    using Deliver = std::function<void(std::string data, bool is_tentative)>;

    StandardInput(events::Loop& loop, Deliver deliver);

    /// Delivers the next piece, now or later.
    void want();

private:
    void read_piece();
    ssize_t look(std::string& data) const;

    const Deliver deliver_;
    mode_t type_ = 0;
    bool may_look_ = false;
    std::size_t looked_at_ = 0;
    std::optional<events::Watch> readable_;
    events::Alarm retry_;
};

} // namespace allot::cli
