#pragma once

#include "matcher/graph/links.hpp"
#include "matcher/text/idset.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Reads what Slurm's commands print, which is the same from 22.05 to 26.05. Lines of any other
// form, such as a site's warnings, are passed over. Each function may throw InputError.

namespace allot::batch::slurm {

/// A job, or one component of a heterogeneous job. What Slurm prints as "(null)" is empty here.
struct JobRecord {
    std::string id;
    std::string label;  ///< as squeue shows it: "7", "7_3" in an array, "7+1" for a component
    std::string state;  ///< "PENDING", "RUNNING" and so on
    std::string reason; ///< why it is pending
    std::vector<std::string> nodes;
    double start = 0; ///< in seconds since 1970, or 0 if unknown; an estimate while it is pending
    double end = 0;
    std::int64_t cpus = 0;
    std::string account;
    std::string partition;
    std::string qos;
    std::string reservation;
    std::string wckey;
    std::string excluded;
    std::string features;
};

/// For squeue, with SLURM_TIME_FORMAT=%s. The features come last, since they may contain a bar.
inline constexpr const char* squeue_format =
    "--format=job|%A|%i|%T|%r|%N|%S|%e|%C|%a|%P|%q|%v|%w|%x|%f";
std::vector<JobRecord> parse_jobs(std::string_view output);

/// When the first of them ends; 0 if none has a limit.
double end_of(std::span<const JobRecord> components);

/// The "KEY=VALUE" words of one of scontrol's records. Where a key comes twice, the first counts.
class Record {
public:
    Record() = default;
    explicit Record(std::string_view words);
    /// From the "KEY = VALUE" lines of `scontrol show config`.
    static Record of_config(std::string_view lines);

    bool empty() const { return values_.empty(); }
    /// Empty if it is absent, or "(null)".
    std::string_view text(std::string_view key) const;
    /// Nothing for "UNLIMITED", "N" and the like. Of "7(2)", a limit and its use, it is the limit.
    std::optional<std::int64_t> number(std::string_view key) const;
    /// The same for one resource in a list such as "cpu=8(2),node=N(1)".
    std::optional<std::int64_t> number(std::string_view key, std::string_view resource) const;

private:
    std::map<std::string, std::string, std::less<>> values_;
};

/// The records that begin with a line that begins with `first_key`.
std::vector<Record> parse_records(std::string_view output, std::string_view first_key);
bool is_exclusive(const Record& job);

/// Generic resources, from a list such as "gpu:a100:2(IDX:0-1),shard:4(S:0),nic:1".
struct GresList {
    std::map<std::string, std::int64_t> counts; ///< by name, of those that are devices or GPUs
    std::string gpu_type;                       ///< empty unless all its GPUs have one type
    IdSet gpu_ids; ///< of a job: the GPUs that it has all or a part of, by their place in gres.conf

    static GresList parse(std::string_view list);
    std::int64_t count(const std::string& name) const;
    /// Whole GPUs, or parts of one.
    bool has_gpus() const { return count("gpu") + count("shard") + count("mps") > 0; }
    bool operator==(const GresList&) const = default;
};

/// What a job holds of one node.
struct Share {
    IdSet cpu_ids; ///< Slurm's own numbers: the core's index times the threads of a core, and so on
    bool has_more_cpus = false;  ///< up to 24.11, scontrol cuts their list short
    std::int64_t memory_mib = 0; ///< 0 where Slurm does not count memory
    std::int64_t memory_mib_per_cpu = 0;
    std::optional<GresList> gres; ///< nothing if only the node can tell
};

/// By node, from `scontrol show job --details`, which shows a whole array under its first job's id.
std::map<std::string, Share> parse_shares(std::string_view output, std::string_view job);
/// As much of that as follows from what the job asked for, from `scontrol show job`.
std::map<std::string, Share> parse_request(std::string_view output, std::string_view job);

/// Without the cores and memory that are kept for the system.
struct NodeRecord {
    std::string name;
    std::string address;
    std::int64_t sockets = 1;
    std::int64_t all_cores = 1; ///< with those of the system
    std::int64_t cores = 1;
    std::int64_t threads_per_core = 1;
    std::int64_t cpus = 1; ///< as jobs ask for them: cores or threads
    std::int64_t memory_mib = 0;
    std::vector<std::string> features;
    GresList gres;
};

/// From `scontrol show nodes`.
std::vector<NodeRecord> parse_nodes(std::string_view output);

/// From `scontrol show topology`: a link from each node or switch to each switch above it.
std::vector<NetworkLink> parse_network(std::string_view output);

/// The id in salloc's "Pending job allocation 12" or "Granted job allocation 12".
std::optional<std::string> job_announced_in(std::string_view line);

/// Whether an error message says that the controller could not be reached, or was too busy.
bool is_transient(std::string_view message);

} // namespace allot::batch::slurm
