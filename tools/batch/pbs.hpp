#pragma once

#include "tools/batch/job.hpp"

namespace allot::batch {

/// What a job holds of one node. PBS gives counts, and leaves the choice of CPUs to its hooks.
struct PbsShare {
    std::string host;
    std::int64_t cpus = 0;
    Amount memory = 0;                ///< 0 if it was not asked for
    std::optional<std::int64_t> gpus; ///< nothing if PBS does not say
};

struct PbsJob {
    std::vector<PbsShare> shares;
    double end = 0;
};

/// From `qstat -f` and the text of PBS_NODEFILE. Torque has no exec_vnode, and lists a host in that
/// file once for each CPU. Throws InputError.
PbsJob parse_pbs_job(std::string_view qstat, std::string_view nodefile);

Job discover_pbs_job(const std::string& id, const StartWorkers& start);

} // namespace allot::batch
