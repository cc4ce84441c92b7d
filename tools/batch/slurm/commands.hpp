#pragma once

#include "tools/batch/slurm/output.hpp"
#include "tools/batch/workers.hpp"

namespace allot::batch::slurm {

/// Empty outside a job.
std::string own_job();

/// Without what would tie a Slurm command to the present job or step, or change what it prints.
Words outside_job(Words environment);

/// Slurm's commands. They block, and throw CommandError or Interrupted.
class Commands {
public:
    explicit Commands(const Interrupt* interrupt = nullptr);

    /// Runs a command apart from the job that this process is in.
    std::string run(const Words& command) const;
    const Words& environment() const { return environment_; }

    /// `filters` are options of squeue.
    std::vector<JobRecord> jobs(const Words& filters) const;
    /// The job, or all its components. None if Slurm has forgotten it.
    std::vector<JobRecord> components_of(const std::string& id) const;
    std::optional<JobRecord> job(const std::string& id) const;
    /// Waits while its nodes boot. Throws std::runtime_error unless it runs.
    std::vector<JobRecord> running(const std::string& id) const;
    std::map<std::string, Share> shares_of(const std::string& id) const;

    /// What `scontrol show` prints, or nothing where the site keeps that private.
    std::string show(const Words& what) const;
    std::vector<NodeRecord> nodes(const Nodes& names) const;
    /// Empty if Slurm has no switches, or does not tell them. It throws only Interrupted.
    std::vector<NetworkLink> network() const;

private:
    const Interrupt* interrupt_;
    Words environment_;
};

} // namespace allot::batch::slurm
