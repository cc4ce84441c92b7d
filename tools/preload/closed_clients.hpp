#pragma once

namespace allot::preload {

/// Waits, for a second at most, until libpmix has closed the connections of clients that have
/// ended.
///
/// If a launcher deregisters a client sooner, libpmix 4 closes its socket but keeps its event, and
/// never hears the next child that gets the same descriptor. A job that spawns again and again then
/// hangs, without allot too.
void await_closed_clients();

} // namespace allot::preload
