#pragma once

#include "plugin/ledger/ledger.hpp"

namespace allot::plugin {

/// The answer to ALLOT_QUERY_INVENTORY. allot.h gives its form.
std::string inventory_json(const Ledger& ledger);

} // namespace allot::plugin
