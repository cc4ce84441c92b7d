#pragma once

#include "plugin/schedule/scheduler.hpp"

// Text that starts with "pending", "granted", "refused", "released" or "expired", then the reason.

namespace allot::plugin {

/// Both throw Refusal if there is no such thing, or it is no longer remembered.
std::string status_by_number(Scheduler& scheduler, Number number);
/// Of the newest request with that name. An empty `nspace` stands for any.
std::string status_by_name(Scheduler& scheduler, const std::string& name,
                           const std::string& nspace);

/// The newest allocation with that name, or null.
const Allocation* find_by_name(const Ledger& ledger, const std::string& name,
                               const std::string& nspace);

} // namespace allot::plugin
