#pragma once

#include "plugin/query/status.hpp"

// Who holds what and who waits, as JSON text. allot.h gives their form.

namespace allot::plugin {

std::string list_json(Scheduler& scheduler);
/// Of one allocation or request, if it is known, and with how that stands.
std::string list_json(Scheduler& scheduler, const std::optional<RequestStatus>& only);
std::string state_json(const Ledger& ledger);
/// What a dry run came to.
std::string explanation_json(const Answer& answer);

} // namespace allot::plugin
