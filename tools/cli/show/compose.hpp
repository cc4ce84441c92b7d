#pragma once

#include "tools/cli/show/picture.hpp"

#include <set>

namespace allot::cli {

struct View {
    const ShownGrant* focus = nullptr; ///< draw only its locations, and its slots on them
    std::set<LocationId> only;         ///< if not empty, draw only these locations
    bool all = false;                  ///< however many panels it takes
};

Picture compose(const Scene& scene, const View& view);

} // namespace allot::cli
