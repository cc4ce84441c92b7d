#pragma once

#include "tools/batch/job.hpp"
#include "tools/process/environment.hpp"

namespace allot::batch {

/// The script of `flux batch` or `flux alloc` holds its whole instance. A task of `flux run` holds
/// what it is bound to.
Job discover_flux_job(const std::string& uri);

/// The start of a command that runs a program on one host of the instance.
process::Words flux_exec_on(const std::string& host);

} // namespace allot::batch
