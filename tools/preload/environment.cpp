#include "tools/preload/environment.hpp"

#include "matcher/text/words.hpp"

#include <algorithm>
#include <cstdlib>

namespace allot::preload {
namespace {

constexpr std::string_view preload_assignment = "LD_PRELOAD=";

/// Edits the entry in place, and says whether anything is left of it.
bool keep_other_libraries(char* entry) {
    std::string list{entry + preload_assignment.size()};
    std::ranges::replace(list, ' ', ':');
    std::string others;
    for (const std::string_view library : split(list, ':'))
        if (!library.empty() && !library.ends_with(library_name))
            others.append(others.empty() ? "" : ":").append(library);
    *std::ranges::copy(others, entry + preload_assignment.size()).out = '\0';
    return !others.empty();
}

} // namespace

void remove_from(char** environment) {
    char** kept = environment;
    for (char** entry = environment; *entry != nullptr; ++entry) {
        const std::string_view text{*entry};
        if (text.starts_with(preload_assignment) ? keep_other_libraries(*entry)
                                                 : !text.starts_with("ALLOT_WRAP_"))
            *kept++ = *entry;
        else
            std::free(*entry);
    }
    *kept = nullptr;
}

} // namespace allot::preload
