#pragma once

#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/pmix/connection.hpp"

namespace allot::client {

/// What a user is told of an ALLOT_EVENT_WAITING.
inline std::string waiting_text(const pmix::Reply& event) {
    std::string text = "pending: " + event.text(ALLOT_REASON);
    if (const auto seconds = to_number(event.text(PMIX_TIME_REMAINING)))
        text += "; estimated start in " + format_duration(*seconds);
    return text;
}

} // namespace allot::client
