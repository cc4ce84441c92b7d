#include "tools/preload/environment.hpp"

#include "matcher/text/words.hpp"
#include "tools/mpi/launcher.hpp"

#include <algorithm>

namespace allot::preload {

void remove_wrap_variables(process::Words& environment) {
    std::string libraries = process::find_variable(environment, "LD_PRELOAD").value_or("");
    std::ranges::replace(libraries, ' ', ':');
    std::vector<std::string_view> others = split(libraries, ':');
    std::erase_if(others, [](auto name) {
        return name.empty() || name.ends_with(library_name) || name.ends_with(mpi::compat_library);
    });

    std::erase_if(environment, [](auto& entry) { return entry.starts_with("ALLOT_WRAP_"); });
    process::unset_variable(environment, pinned_variable);
    process::unset_variable(environment, "LD_PRELOAD");
    if (!others.empty())
        process::set_variable(environment, "LD_PRELOAD", joined(others, ":"));
}

} // namespace allot::preload
