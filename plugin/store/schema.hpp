#pragma once

#include "plugin/ledger/snapshot.hpp"
#include "plugin/store/sqlite.hpp"

// The tables of the state file as this release writes them. The caller holds a transaction.

namespace allot::plugin {

inline constexpr int schema_version = 3;

void create_tables(sqlite::Database& database);
/// Throws DamagedFile if the rows make no sense.
Snapshot read_tables(sqlite::Database& database);
/// The same for the tables that release 0.2.0 wrote, which are a part of today's.
Snapshot read_tables_of_version_2(sqlite::Database& database);
void write_tables(sqlite::Database& database, const Changes& changes);

/// Throws DamagedFile unless the snapshot is one that a ledger could have made.
void check_snapshot(const Snapshot& snapshot);

} // namespace allot::plugin
