#pragma once

#include "matcher/read/topology.hpp"
#include "tools/batch/slurm/canceller.hpp"
#include "tools/batch/slurm/salloc.hpp"

#include <atomic>

namespace allot::batch::slurm {

/// Slurm does not grow a job in place, so each lease is a further job, like the first. This knows
/// what such jobs may be, from what the site says and from each of its refusals.
class SlurmParent final : public ParentScheduler {
public:
    /// `options` are for salloc, and win over what is copied from the first job. `held` are that
    /// job's nodes, if they are known.
    SlurmParent(Workers& workers, const Words& options, std::span<const HostTopology> held);

    std::string offer() const override { return offer_; }
    Limits limits() const override;
    std::unique_ptr<Lease> lease(const Interrupt& interrupt) override;
    std::vector<Deadline> look_again(const Interrupt& interrupt) override;

    // For its leases.

    Workers& workers() { return workers_; }
    Canceller& canceller() { return canceller_; }
    /// Rounded up, or nothing if the first job has no limit. Throws if it is past its end.
    std::optional<std::int64_t> minutes_left_at(double time) const;
    /// Up to the program that salloc is to run. Nothing if the need takes an exclusive job.
    std::optional<Words> salloc_command(const ParentNeed& need, bool is_exclusive) const;
    /// Learns from an objection to a job. Returns whether waiting may still get it started.
    bool learn(Objection objection, const std::string& words, const ParentNeed& need,
               const Commands& slurm);

    /// False once the site has not let a job shrink.
    std::atomic<bool> may_shrink = true;

private:
    SlurmParent(Workers& workers, const Words& options, std::span<const HostTopology> held,
                const std::vector<JobRecord>& first);

    void find_nodes(std::span<const HostTopology> held, const JobRecord& first);
    void read_limits(const Commands& slurm);
    void guess_limit(Objection objection, const ParentNeed& need, std::span<const JobRecord> ours);
    std::optional<std::int64_t> minutes_for(const ParentNeed& need) const;

    Workers& workers_;
    const std::string job_name_; ///< of every further job
    const JobTemplate template_;
    const Site site_;
    std::vector<NodeRecord> partition_;
    bool knows_names_ = true; ///< of the partition's nodes
    bool knows_nodes_ = true;
    std::string offer_;
    std::atomic<double> first_end_;

    mutable std::mutex mutex_;
    Limits stated_; ///< as last read
    Limits limits_; ///< with what refusals have shown since that changed
    std::chrono::steady_clock::time_point limits_read_;

    Canceller canceller_{job_name_};
};

} // namespace allot::batch::slurm
