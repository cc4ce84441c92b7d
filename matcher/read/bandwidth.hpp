#pragma once

#include "matcher/text/units.hpp"

// Each gives Mb/s, which is also what a bare number counts. Each throws InputError.

namespace allot {

/// Of a NIC or a network's link, which are quoted in bits: "200 Gb/s".
Amount parse_network_bandwidth(std::string_view text);

/// Of a link between GPUs, which is quoted in bytes too: "50 GB/s" is "400 Gb/s".
Amount parse_gpu_bandwidth(std::string_view text);

} // namespace allot
