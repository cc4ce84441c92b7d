#pragma once

#include "tools/gate/gate.hpp"

#include <memory>

namespace allot::compat {

/// Sends the socket calls of the PMIx server that starts next through this gate. It lasts until the
/// process ends, as libpmix's threads do. Throws std::runtime_error for an unknown release.
gate::Gate& install_gate(std::unique_ptr<gate::Gate> gate);

/// Call it on libpmix's progress thread, before any peer connects. No other thread's event loop is
/// changed.
void guard_event_loop();

} // namespace allot::compat
