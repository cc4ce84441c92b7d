#pragma once

#include "plugin/growth/borrowed.hpp"
#include "plugin/schedule/scheduler.hpp"

#include <functional>

namespace allot::plugin {

/// Why growth cannot help a waiter, or nothing if it can.
using WhyHopeless = std::function<std::optional<std::string>(const PendingRequest&)>;

/// Refuses those of `tickets` that still lack nodes, that the cluster as it is could never serve,
/// and for which `why` has a reason.
void refuse_dependents(Scheduler& scheduler, const BorrowedNodes& borrowed,
                       const std::vector<Ticket>& tickets, const WhyHopeless& why);

} // namespace allot::plugin
