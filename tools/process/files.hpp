#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace allot::process {

/// Whether it is a folder of this user's, with none of the `forbidden` permissions.
bool is_own_folder(const std::string& path, mode_t forbidden = 0);

/// $XDG_STATE_HOME or ~/.local/state, which need not exist. Empty for a user with no home.
std::string state_home();

// Both are empty if the file cannot be read, as when its process has gone.
std::string text_in(const std::string& path);
std::string first_line_in(const std::string& path);

/// This process's, with the one that lists them.
std::vector<int> open_descriptors();

/// For a path that the user names, which may be that of a pipe or a device.
void write_file(const std::string& path, std::string_view text);
/// Readers see the old file or the whole new one.
void replace_file(const std::string& path, std::string_view text, mode_t mode);

} // namespace allot::process
