#pragma once

#include "tools/batch/job.hpp"
#include "tools/batch/report.hpp"
#include "tools/batch/slurm_output.hpp"
#include "tools/batch/subprocess.hpp"

namespace allot::batch {

/// Slurm's commands. They block, and throw CommandError or Interrupted.
class Slurm {
public:
    explicit Slurm(const Interrupt* interrupt = nullptr);

    /// Runs a command apart from the job that this process is in.
    std::string run(const Words& command) const;
    const Words& environment() const { return environment_; }

    /// Nothing if Slurm has forgotten it.
    std::optional<SlurmJob> job(const std::string& id) const;
    std::vector<SlurmNode> nodes_of(const std::string& partition) const;

    /// Cuts the reports down to what the job holds. `nodes` are those of its partition.
    std::vector<HostTopology> held_by(const SlurmJob& job, NodeReports& reports,
                                      std::span<const SlurmNode> nodes) const;

private:
    const Interrupt* interrupt_;
    Words environment_;
};

Job discover_slurm_job(const std::string& id, const StartWorkers& start);

} // namespace allot::batch
