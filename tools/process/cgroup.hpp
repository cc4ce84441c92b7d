#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/process/task.hpp"

#include <filesystem>

namespace allot::process {

/// Names the folder of a cgroup that is the user's to divide, or is "none".
inline constexpr const char* cgroup_variable = "ALLOT_CGROUP";

/// The cgroup below which tasks get theirs. It is the one in the task's ALLOT_CGROUP, or else this
/// process's own if systemd has marked that as delegated. Empty if there is none.
std::filesystem::path find_delegated_cgroup(const Words& environment);
/// The same, with its cpuset and memory controllers passed on as far as it has them.
std::filesystem::path delegated_cgroup(const Words& environment);

/// A cgroup that holds one task to its CPUs and memory, and is removed with this object.
class TaskCgroup {
public:
    /// Throws std::system_error.
    TaskCgroup(const std::filesystem::path& parent, const Task& task);
    TaskCgroup(const TaskCgroup&) = delete;
    TaskCgroup& operator=(const TaskCgroup&) = delete;
    ~TaskCgroup();

    /// Moves the calling process in, with one system call.
    bool enter() const { return write(processes_.get(), "0", 1) == 1; }
    bool limits_memory() const { return limits_memory_; }
    /// Whether the kernel has killed one of its processes for that.
    bool ran_out_of_memory() const;

private:
    std::filesystem::path folder_;
    Descriptor processes_;
    bool limits_memory_ = false;
};

} // namespace allot::process
