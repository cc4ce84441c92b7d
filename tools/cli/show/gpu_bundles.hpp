#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot::cli {

/// Like links between GPUs, as one: a link between every two, or from each to a switch.
struct GpuBundle {
    IdSet gpus;
    std::optional<std::int64_t> to_switch; ///< numbered from 0 in its node
    Amount bandwidth = 0;
    Amount count = 0; ///< of connections, where the bandwidth is unknown

    /// "gpu[0-3]"
    std::string names() const;
    /// "400 Gb/s", "2 connections"
    std::string strength() const;
};

/// The strongest come first.
std::vector<GpuBundle> gpu_bundles_of(const Layout& layout);

} // namespace allot::cli
