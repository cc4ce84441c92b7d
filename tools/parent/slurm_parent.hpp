#pragma once

#include "tools/batch/slurm.hpp"
#include "tools/dispatch/hub.hpp"
#include "tools/parent/canceller.hpp"
#include "tools/parent/parent.hpp"

namespace allot::parent {

/// Slurm does not grow a job in place, so each lease is a further job, like the first.
class SlurmParent final : public Parent {
public:
    /// `options` are for salloc, and win over what is copied from the first job. `held` are that
    /// job's nodes, if they are known.
    SlurmParent(dispatch::Hub& hub, const std::string& first_job, batch::Words options,
                std::span<const HostTopology> held);

    std::string offer() const override { return offer_; }
    std::unique_ptr<Lease> lease(const batch::Interrupt& interrupt) const override;

    dispatch::Hub& hub() const { return hub_; }
    Canceller& canceller() const { return canceller_; }
    const std::string& first_job() const { return first_.id; }
    const std::vector<batch::SlurmNode>& partition() const { return partition_; }
    /// Rounded up, or nothing if the first job has no limit. Throws if it is past its end.
    std::optional<std::int64_t> minutes_left_at(double time) const;
    /// Up to the program that salloc is to run.
    batch::Words salloc_command(std::size_t count, const Nodes& candidates) const;

private:
    dispatch::Hub& hub_;
    batch::SlurmJob first_;
    batch::Words options_;
    std::string job_name_; ///< of every further job
    std::vector<batch::SlurmNode> partition_;
    std::string offer_;
    mutable Canceller canceller_{job_name_};
};

} // namespace allot::parent
