#pragma once

#include <string>

// Every command is a namespace of its own, so a bare number proves nothing to allotd. The whole ids
// that a user was granted are kept in their runtime folder, which spares typing them on a command
// line, where others could read them.

namespace allot::cli {

/// The "17" of "17.3fa9...".
std::string number_of(const std::string& id);

void remember_id(const std::string& id);
void forget_id(const std::string& id);
/// The whole id, if `id` is the bare number of one that is remembered, and otherwise `id`.
std::string recall_id(const std::string& id);

/// The key in `path`; or, if that is empty, the key of the user's own allotd, or nothing.
std::string operator_key(const std::string& path);

} // namespace allot::cli
