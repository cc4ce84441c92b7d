#include "matcher/read/cgroup.hpp"

#include "matcher/text/words.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

namespace allot {
namespace {

namespace fs = std::filesystem;

/// None if the file is missing, as on a system without cgroups.
std::vector<std::string> lines_of(const fs::path& path) {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
        lines.push_back(line);
    return lines;
}

bool lists_memory(std::string_view controllers) {
    return std::ranges::count(split(controllers, ','), "memory") > 0;
}

/// The folders of a cgroup and of those above it, as far as they are mounted. A line of mountinfo
/// is "ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS".
std::vector<fs::path> folders_of(const fs::path& cgroup, bool is_version_2,
                                 const fs::path& process) {
    for (const std::string& line : lines_of(process / "mountinfo")) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() < 10)
            continue;
        const std::string_view type = fields[fields.size() - 3];
        if (is_version_2 ? type != "cgroup2" : (type != "cgroup" || !lists_memory(fields.back())))
            continue;
        const fs::path below_root = cgroup.lexically_relative(fields[3]);
        if (below_root.native().starts_with(".."))
            continue;
        std::vector<fs::path> folders{fields[4]};
        for (const fs::path& step : below_root)
            folders.push_back(folders.back() / step);
        return folders;
    }
    return {};
}

} // namespace

std::optional<Amount> cgroup_memory_limit(const std::string& process) {
    // Version 1 writes "no limit" as the largest whole number of pages.
    constexpr Amount unlimited = Amount{1} << 62;
    Amount lowest = unlimited;
    for (const std::string& line : lines_of(fs::path(process) / "cgroup")) {
        std::string_view cgroup = line;
        take_until(cgroup, ':');
        const std::string_view controllers = take_until(cgroup, ':');
        const bool is_version_2 = controllers.empty();
        if (!is_version_2 && !lists_memory(controllers))
            continue;
        const char* file = is_version_2 ? "memory.max" : "memory.limit_in_bytes";
        for (const fs::path& folder : folders_of(cgroup, is_version_2, process))
            for (const std::string& limit : lines_of(folder / file))
                lowest = std::min(lowest, to_integer(limit).value_or(unlimited));
    }
    return lowest < unlimited ? std::optional(lowest) : std::nullopt;
}

} // namespace allot
