#pragma once

#include "attrs/level.hpp"
#include "matcher/jobspec/jobspec.hpp"

#include <optional>
#include <string>
#include <vector>

namespace allot::attrs {

struct Translation {
    std::optional<Jobspec> jobspec; ///< absent if the attributes ask for no resources
    std::vector<std::string> named_nodes;
};

/// The jobspec that a request's attributes stand for. Throws InputError if they disagree.
Translation translate(const Level& request, const Given<std::string_view>& jobspec_text,
                      Budget& budget);

} // namespace allot::attrs
