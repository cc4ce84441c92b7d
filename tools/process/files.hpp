#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace allot::process {

/// Whether it is a folder of this user's, with none of the `forbidden` permissions.
bool is_own_folder(const std::string& path, mode_t forbidden = 0);

/// $XDG_STATE_HOME or ~/.local/state, which need not exist. Empty for a user with no home.
std::string state_home();

/// Readers see the old file or the whole new one.
void replace_file(const std::string& path, std::string_view text, mode_t mode);

} // namespace allot::process
