#pragma once

#include "matcher/state/placement.hpp"

#include <memory>

namespace allot::cli {

struct ShownGrant {
    std::int64_t id = 0;
    std::string name; ///< the request's, or its jobspec's; may be empty
    Placement placement;
};

/// A cluster and what is held of it.
struct Scene {
    std::shared_ptr<const Cluster> cluster;
    std::vector<ShownGrant> grants;
    std::vector<LocationId> drained;
};

/// Reads the answer to ALLOT_QUERY_STATE. Throws Failure.
Scene scene_from_json(std::string_view text);

/// Writes the picture of `allot show --svg` to a file. Throws Failure if it cannot.
void write_svg(const Scene& scene, const std::string& path);

} // namespace allot::cli
