#pragma once

#include "plugin/schedule/scheduler.hpp"

// Who holds what and who waits, as JSON text. allot.h gives their form.

namespace allot::plugin {

/// Of everything if `only` is 0.
std::string list_json(Scheduler& scheduler, Number only);
std::string state_json(const Ledger& ledger);
/// What a dry run came to.
std::string explanation_json(const Answer& answer);

} // namespace allot::plugin
