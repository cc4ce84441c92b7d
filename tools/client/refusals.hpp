#pragma once

#include "attrs/reason.hpp"

#include <string>

namespace allot::client {

/// Empty if the server does not remember the refusal.
struct RefusalDetails {
    Reason reason;
    std::string cause; ///< "undecided", "too-late", or empty
};

/// Before PMIx 7 a failed reply brings no data, so the reason takes a query. `list` is the answer
/// to allot.list for the request's name, or empty if there was none.
RefusalDetails refusal_in(const std::string& list);

} // namespace allot::client
