#pragma once

#include "tools/command/command.hpp"

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

// The options that every command with a scheduler inside spells the same way. Each is stored under
// its ALLOT_OPTION_* key, as text for the plugin to check, and stays empty if it is not given.

namespace allot::cli {

/// --KEY VALUE, for the plugin's option of that name.
Option plugin_option(std::map<std::string, std::string>& values, const std::string& key,
                     const std::string& value, const std::string& help);

/// --cluster, --policy, --order, --depth and --work-limit.
std::vector<Option> scheduler_options(std::map<std::string, std::string>& values);

/// --grace, for a scheduler that runs in real time.
Option grace_option(std::map<std::string, std::string>& values);

/// --pool, the caps on each user, and the limits on waiters and on the history.
std::vector<Option> cap_options(std::map<std::string, std::string>& values);

} // namespace allot::cli
