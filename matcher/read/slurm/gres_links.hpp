#pragma once

#include "matcher/graph/links.hpp"

#include <optional>
#include <span>
#include <string_view>

namespace allot::slurm {

/// `Links` of gres.conf: a GPU's connections to each GPU of its node, in the order of the PCI bus,
/// with -1 in its own place.
using LinkCounts = std::vector<Amount>;

/// Nothing if Slurm would ignore the text too.
std::optional<LinkCounts> parse_link_counts(std::string_view text);

/// `counts` is by GPU id, and empty for a GPU without `Links`.
std::vector<GpuLink> links_of(std::span<const LinkCounts> counts);

} // namespace allot::slurm
