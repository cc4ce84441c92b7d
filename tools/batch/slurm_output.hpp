#pragma once

#include "matcher/text/idset.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

// Reads what Slurm's commands print, which is the same from 22.05 to 26.05. Lines of any other
// form, such as a site's warnings, are passed over. Each function may throw InputError.

namespace allot::batch {

/// Text that Slurm prints as "(null)" is empty here.
struct SlurmJob {
    std::string id;
    std::string state;  ///< "PENDING", "RUNNING" and so on
    std::string reason; ///< why it is pending
    std::vector<std::string> nodes;
    double start = 0; ///< in seconds since 1970, or 0 if unknown; an estimate while it is pending
    double end = 0;
    std::string account;
    std::string partition;
    std::string qos;
    std::string reservation;
    std::string features;
};

/// For squeue, with SLURM_TIME_FORMAT=%s. The features come last, since they may contain a bar.
inline constexpr const char* squeue_format = "--format=job|%A|%T|%r|%N|%S|%e|%a|%P|%q|%v|%f";
std::vector<SlurmJob> parse_jobs(std::string_view output);

/// What a job holds of one node.
struct SlurmShare {
    IdSet cpu_ids; ///< Slurm's own numbers: the core's index times the threads of a core, and so on
    std::int64_t memory_mib = 0; ///< 0 where Slurm does not count memory
    bool has_gpus = false;
};

/// By node, from `scontrol show job --details`, which shows a whole array under its first job's id.
std::map<std::string, SlurmShare> parse_shares(std::string_view output, std::string_view job);

struct SlurmNode {
    std::string name;
    std::string address;
    std::int64_t sockets = 1;
    std::int64_t cores_per_socket = 1;
    std::int64_t threads_per_core = 1;
    std::int64_t memory_mib = 0;
    std::vector<std::string> features;
    std::int64_t gpus = 0;
    std::string gpu_model; ///< empty unless all its GPUs have one type
};

inline constexpr const char* sinfo_format = "--format=node|%N|%o|%X|%Y|%Z|%m|%b|%G";
std::vector<SlurmNode> parse_nodes(std::string_view output);

/// The id in salloc's "Pending job allocation 12" or "Granted job allocation 12".
std::optional<std::string> job_announced_in(std::string_view line);

/// Whether an error message says that the controller could not be reached, or was too busy.
bool is_transient(std::string_view message);

} // namespace allot::batch
