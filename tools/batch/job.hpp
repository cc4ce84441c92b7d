#pragma once

#include "matcher/read/gather.hpp"
#include "tools/batch/worker_launch.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace allot::batch {

enum class System : std::uint8_t { slurm, flux, pbs };

/// The batch job that this process runs in.
struct Job {
    System system = System::slurm;
    std::vector<HostTopology> nodes; ///< each with the share that the job holds
    double end = 0;                  ///< in seconds since 1970; 0 if it has no limit
    std::string address;             ///< by which its nodes reach this host; empty for its name

    std::string cluster_file() const { return cluster_file_of(nodes, end); }
};

/// Where one system runs inside a job of another, as Flux may in Slurm, this is the inner one.
/// A process that allot started on a slot holds only that slot, and so is in none.
std::optional<System> enclosing_system();

/// Asks the batch system what the job holds, and a worker on each node for its hardware. Returns
/// nothing outside a job. Throws std::runtime_error, with advice.
std::optional<Job> discover_job(const StartWorkers& start);

} // namespace allot::batch
