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

bool lists(std::string_view controllers, std::string_view controller) {
    return std::ranges::count(split(controllers, ','), controller) > 0;
}

/// The folders of a cgroup and of those above it, as far as they are mounted. A line of mountinfo
/// is "ID PARENT DEVICE ROOT MOUNT-POINT ... - TYPE SOURCE OPTIONS".
std::vector<fs::path> folders_of(const fs::path& cgroup, bool is_version_2,
                                 std::string_view controller, const fs::path& process) {
    for (const std::string& line : lines_of(process / "mountinfo")) {
        const std::vector<std::string_view> fields = split(line, ' ');
        if (fields.size() < 10)
            continue;
        const std::string_view type = fields[fields.size() - 3];
        if (is_version_2 ? type != "cgroup2"
                         : (type != "cgroup" || !lists(fields.back(), controller)))
            continue;
        const fs::path below_root = cgroup.lexically_relative(fields[3]);
        // A mount from outside a cgroup namespace has ".." in its root, and gives no path.
        if (below_root.empty() || below_root.native().starts_with(".."))
            continue;
        std::vector<fs::path> folders{fields[4]};
        for (const fs::path& step : below_root)
            folders.push_back(folders.back() / step);
        return folders;
    }
    return {};
}

/// Those of both versions.
std::vector<fs::path> folders_with(std::string_view controller, const fs::path& process) {
    std::vector<fs::path> folders;
    for (const std::string& line : lines_of(process / "cgroup")) {
        std::string_view cgroup = line;
        take_until(cgroup, ':');
        const std::string_view controllers = take_until(cgroup, ':');
        if (controllers.empty() || lists(controllers, controller))
            std::ranges::move(folders_of(cgroup, controllers.empty(), controller, process),
                              std::back_inserter(folders));
    }
    return folders;
}

std::string first_line_of(const fs::path& path) {
    const std::vector<std::string> lines = lines_of(path);
    return lines.empty() ? "" : lines.front();
}

} // namespace

std::optional<Amount> cgroup_memory_limit(const std::string& process) {
    // Version 1 writes "no limit" as the largest whole number of pages.
    constexpr Amount unlimited = Amount{1} << 62;
    Amount lowest = unlimited;
    for (const fs::path& folder : folders_with("memory", process))
        for (const char* file : {"memory.max", "memory.limit_in_bytes"})
            lowest = std::min(lowest, to_integer(first_line_of(folder / file)).value_or(unlimited));
    return lowest < unlimited ? std::optional(lowest) : std::nullopt;
}

std::optional<std::int64_t> cgroup_cpu_limit(const std::string& process) {
    std::optional<std::int64_t> lowest;
    for (const fs::path& folder : folders_with("cpu", process)) {
        // Version 2 has both numbers in one file.
        const std::string both = first_line_of(folder / "cpu.max") +
                                 first_line_of(folder / "cpu.cfs_quota_us") + ' ' +
                                 first_line_of(folder / "cpu.cfs_period_us");
        std::string_view rest = both;
        const std::int64_t quota = to_integer(take_word(rest)).value_or(0);
        const std::int64_t period = to_integer(take_word(rest)).value_or(0);
        if (quota > 0 && period > 0)
            lowest = std::min(lowest.value_or(quota), (quota + period - 1) / period);
    }
    return lowest;
}

} // namespace allot
