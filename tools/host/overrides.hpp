#pragma once

#include "tools/host/gate.hpp"

#include <memory>

namespace allot::host {

/// Sends the socket calls of the PMIx server that starts next through this gate. It lasts until the
/// process ends, as libpmix's threads do.
Gate& install_gate(std::unique_ptr<Gate> gate);

} // namespace allot::host
