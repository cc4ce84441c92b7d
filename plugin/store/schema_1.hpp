#pragma once

#include "plugin/ledger/snapshot.hpp"
#include "plugin/store/sqlite.hpp"

namespace allot::plugin {

/// Reads the tables that release 0.1.0 wrote. Throws DamagedFile if the rows make no sense.
Snapshot read_tables_of_version_1(sqlite::Database& database);

} // namespace allot::plugin
