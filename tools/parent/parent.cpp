#include "tools/parent/parent.hpp"

#include "matcher/text/hostlist.hpp"

#include <algorithm>

namespace allot::parent {

std::string hostlist_of(const Nodes& nodes) {
    // Shorter names come first, so that n9 and n10 fold into one range.
    std::vector<std::string_view> names(nodes.begin(), nodes.end());
    std::ranges::stable_sort(names, {}, &std::string_view::size);
    return fold_hostlist(names);
}

Nodes nodes_in(std::string_view hostlist) {
    const std::vector<std::string> names = expand_hostlist(hostlist);
    return {names.begin(), names.end()};
}

} // namespace allot::parent
