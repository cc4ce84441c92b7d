#pragma once

#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/pmix/connection.hpp"

#include <chrono>

namespace allot::client {

/// A shorter wait, or a reason that changes again sooner, is not worth a line.
constexpr std::chrono::milliseconds report_delay{250};

/// What a user is told of an ALLOT_EVENT_WAITING.
inline std::string waiting_text(const pmix::Reply& event) {
    std::string text = "pending: " + event.text(ALLOT_REASON);
    if (const auto seconds = event.seconds_left())
        text += "; estimated start in " + format_duration(*seconds);
    return text;
}

} // namespace allot::client
