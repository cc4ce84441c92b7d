#include "tools/batch/workers.hpp"

#include "matcher/text/hostlist.hpp"
#include "tools/batch/variables.hpp"

#include <algorithm>
#include <filesystem>

namespace allot::batch {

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

std::string allot_program() {
    return std::filesystem::path(process::own_path()).replace_filename("allot");
}

WorkerLaunch launch_with(Words launcher, Words nodes) {
    launcher.insert(launcher.end(), {allot_program(), "worker"});
    Words environment = process::own_environment();
    remove_outer_ranks(environment);
    process::unset_variable(environment, "PMIX_SERVER_URI"); // mpirun would take itself for a tool
    return {std::move(nodes), std::move(launcher), std::move(environment)};
}

} // namespace allot::batch
