#pragma once

#include "plugin/schedule/scheduler.hpp"

// Text that starts with "pending", "granted", "refused", "released" or "expired", then the reason.

namespace allot::plugin {

/// How a request or an allocation stands.
struct RequestStatus {
    Number number = 0;      ///< 0 if it was refused before it had one
    std::string_view state; ///< "pending", "granted", "refused", "released" or "expired"
    std::string_view cause; ///< one word for why, or empty
    std::string text;       ///< the state, and the reason in words
    Reason refusal;         ///< that reason alone, if it was refused
};

/// Both throw Refusal if there is no such thing, or it is no longer remembered.
RequestStatus status_by_number(Scheduler& scheduler, Number number);
/// Of the newest request with that name. An empty `nspace` stands for any.
RequestStatus status_by_name(Scheduler& scheduler, const std::string& name,
                             const std::string& nspace);

/// The newest allocation with that name, or null.
const Allocation* find_by_name(const Ledger& ledger, const std::string& name,
                               const std::string& nspace);

} // namespace allot::plugin
