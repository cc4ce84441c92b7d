#pragma once

#include "tools/batch/parent.hpp"
#include "tools/batch/slurm/commands.hpp"

namespace allot::batch::slurm {

/// Whose further jobs they are, and what the first job takes of the limits that they share.
struct JobOwner {
    std::string account;
    std::string partition; ///< empty for the default
    std::string qos;
    std::int64_t jobs = 0;
    std::int64_t nodes = 0;
    std::int64_t cpus = 0;
};

/// What a site says that it allows. It may keep any of that private, and then no limit is known.
class Site {
public:
    Site(const Commands& slurm, const JobOwner& submitter);

    const Record& config() const { return config_; }
    /// Empty if it is private, or does not exist.
    const Record& partition() const { return partition_; }
    /// The most memory that a job can have of such a node.
    std::int64_t memory_of(const NodeRecord& node) const;
    /// For the jobs beside the first, on nodes of so many CPUs.
    Limits limits(std::int64_t node_cpus) const;

private:
    /// A record that sets limits, and how Slurm names them as a pending job's reason.
    struct Source {
        Record record;
        bool is_qos = false;
        bool is_parent = false; ///< an account above the user, of which only Grp limits count
    };

    void read_accounts(const Commands& slurm);
    void apply_partition(Limits& limits) const;
    void apply_accounts(Limits& limits, std::int64_t node_cpus) const;

    JobOwner submitter_;
    Record config_;
    Record partition_;
    std::vector<Source> sources_; ///< the first that sets a limit overrides the rest
};

/// What a job's reason for waiting, or salloc's refusal, says of the job.
enum class Objection : std::uint8_t {
    none, ///< of a waiting job: its turn will come
    too_many_jobs,
    too_many_submitted,
    too_much_in_all, ///< with the user's other jobs
    too_much_in_group,
    too_large,
    too_small,
    too_long,
    node_count, ///< too large or too small, or the partition's nodes are down
    hopeless,
};

Objection objection_in(std::string_view words);

} // namespace allot::batch::slurm
