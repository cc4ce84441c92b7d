#include "tools/process/cgroup.hpp"

#include "tools/process/files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <fstream>
#include <map>

namespace allot::process {
namespace {

namespace fs = std::filesystem;

/// Version 2 passes controllers on only from a cgroup with no processes, so those move here.
constexpr const char* leaf_name = "allot-main";

bool write_to(const fs::path& file, std::string_view text) {
    const Descriptor opened{open(file.c_str(), O_WRONLY | O_CLOEXEC)};
    return opened.is_open() && write(opened.get(), text.data(), text.size()) >= 0;
}

/// Returns false for a controller that was not delegated, and so has no file.
bool set_limit(const fs::path& file, const std::string& value) {
    const bool is_set = write_to(file, value);
    if (!is_set && errno != ENOENT)
        checked(-1, fmt::format("cannot write {} to {}", value, file.native()));
    return is_set;
}

fs::path own_cgroup() {
    std::ifstream memberships{"/proc/self/cgroup"};
    for (std::string line; std::getline(memberships, line);)
        if (line.starts_with("0::/"))
            return fs::path{"/sys/fs/cgroup"} / line.substr(line.find('/') + 1);
    return {};
}

bool is_delegated(const fs::path& folder) {
    for (const char* mark : {"user.delegate", "trusted.delegate"})
        if (char value = 0; getxattr(folder.c_str(), mark, &value, 1) == 1 && value == '1')
            return access(folder.c_str(), W_OK) == 0;
    return false;
}

void move_processes_to_leaf(const fs::path& folder) {
    mkdir((folder / leaf_name).c_str(), 0755);
    std::ifstream processes{folder / "cgroup.procs"};
    for (std::string pid; std::getline(processes, pid);)
        write_to(folder / leaf_name / "cgroup.procs", pid);
}

/// With processes left in the folder, enabling cpuset would succeed, and make its children useless.
void pass_on_controllers(const fs::path& folder) {
    if (!fs::exists(folder / "cgroup.subtree_control"))
        return;
    if (fs::exists(folder / "cgroup.type") && !first_line_in(folder / "cgroup.procs").empty())
        move_processes_to_leaf(folder);
    for (const char* controller : {"+memory", "+cpuset"})
        write_to(folder / "cgroup.subtree_control", controller);
}

} // namespace

fs::path find_delegated_cgroup(const Words& environment) {
    if (const std::optional<std::string> named = find_variable(environment, cgroup_variable))
        return named == "none" ? "" : *named;
    const fs::path own = own_cgroup();
    const fs::path candidate = own.filename() == leaf_name ? own.parent_path() : own;
    return is_delegated(candidate) ? candidate : "";
}

fs::path delegated_cgroup(const Words& environment) {
    static std::map<std::optional<std::string>, fs::path> prepared;
    const auto [entry, is_new] = prepared.try_emplace(find_variable(environment, cgroup_variable));
    if (is_new)
        entry->second = find_delegated_cgroup(environment);
    if (is_new && !entry->second.empty())
        pass_on_controllers(entry->second);
    return entry->second;
}

TaskCgroup::TaskCgroup(const fs::path& parent, const Task& task)
    : folder_(parent / fmt::format("allot-{}", getpid())) {
    rmdir(folder_.c_str()); // a supervisor of the same pid may have been killed
    checked(mkdir(folder_.c_str(), 0755), "cannot make the cgroup " + folder_.native());
    try {
        // Version 1 admits no process to a cpuset that has no memory nodes.
        set_limit(folder_ / "cpuset.mems", first_line_in(parent / "cpuset.mems"));
        set_limit(folder_ / "cpuset.cpus", task.cpus.text());
        if (const std::string size = fmt::format("{}M", task.memory_mib); task.memory_mib > 0) {
            limits_memory_ = set_limit(folder_ / "memory.max", size) ||
                             set_limit(folder_ / "memory.limit_in_bytes", size);
            set_limit(folder_ / "memory.swap.max", "0");
            set_limit(folder_ / "memory.memsw.limit_in_bytes", size);
            set_limit(folder_ / "memory.oom.group", "1");
        }
        processes_ = open_file(folder_ / "cgroup.procs", O_WRONLY);
    } catch (const std::system_error&) {
        rmdir(folder_.c_str());
        throw;
    }
}

bool TaskCgroup::ran_out_of_memory() const {
    if (!limits_memory_)
        return false;
    for (const char* name : {"memory.events", "memory.oom_control"}) {
        std::ifstream counts{folder_ / name};
        for (std::string line; std::getline(counts, line);)
            if (line.starts_with("oom_kill "))
                return line != "oom_kill 0";
    }
    return false;
}

TaskCgroup::~TaskCgroup() {
    rmdir(folder_.c_str());
}

} // namespace allot::process
