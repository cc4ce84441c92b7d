#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

/// The names in a Flux RFC 29 host list such as "a,n[01-04]", in the order written.
/// Throws InputError.
std::vector<std::string> expand_hostlist(std::string_view text);

/// A host list that expands to exactly `names`, in their order.
std::string fold_hostlist(std::span<const std::string_view> names);
std::string fold_hostlist(std::span<const std::string> names);

} // namespace allot
