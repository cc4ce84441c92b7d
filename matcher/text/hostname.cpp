#include "matcher/text/hostname.hpp"

#include "matcher/text/words.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

namespace allot {

std::string own_host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string canonical_host_name(std::string_view name) {
    if (name.ends_with('.'))
        name.remove_suffix(1);
    return lower_case(name);
}

bool is_address(std::string_view name) {
    return name.find(':') != std::string_view::npos ||
           name.find_first_not_of("0123456789.") == std::string_view::npos;
}

std::string_view short_host_name(std::string_view name) {
    return is_address(name) ? name : name.substr(0, name.find('.'));
}

bool same_host(std::string_view first, std::string_view second) {
    std::string shorter = canonical_host_name(first);
    std::string longer = canonical_host_name(second);
    if (shorter.size() > longer.size())
        std::swap(shorter, longer);
    return shorter == longer || (!is_address(longer) && longer.starts_with(shorter + '.'));
}

} // namespace allot
