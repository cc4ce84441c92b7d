#pragma once

#include "tools/batch/job.hpp"
#include "tools/process/environment.hpp"

namespace allot::batch {

/// The script of `flux batch` or `flux alloc` holds its whole instance. A task of `flux run` holds
/// what it is bound to.
Job discover_flux_job(const std::string& uri, const StartWorkers& start);

/// The ranks of the instance's brokers on these hosts, as flux takes them.
std::string flux_brokers_on(const process::Words& hosts);

} // namespace allot::batch
