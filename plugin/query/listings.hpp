#pragma once

#include "plugin/schedule/scheduler.hpp"

// The answers that are JSON text. allot.h gives their form.

namespace allot::plugin {

/// Of everything if `only` is 0.
std::string list_json(Scheduler& scheduler, Number only);
std::string inventory_json(const Ledger& ledger);
std::string state_json(const Ledger& ledger);
/// What a dry run came to.
std::string explanation_json(const Cluster& cluster, const Answer& answer);

} // namespace allot::plugin
