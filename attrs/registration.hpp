#pragma once

namespace allot {

/// Tells this process's PMIx server which attributes an allocation request may have, so that
/// `pattrs --host` lists them. Call it after PMIx_server_init, and not on the progress thread.
void register_attributes();

} // namespace allot
