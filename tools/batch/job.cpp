#include "tools/batch/job.hpp"

#include "tools/batch/flux.hpp"
#include "tools/batch/pbs.hpp"
#include "tools/batch/slurm.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <array>

namespace allot::batch {
namespace {

struct Reader {
    System system;
    const char* variable; ///< set in its jobs
    const char* job;      ///< for messages
    Job (*discover)(const std::string& value, const StartWorkers& start);
};

/// Slurm's PBS emulation sets PBS_JOBID too.
constexpr std::array<Reader, 3> readers{{
    {System::flux, "FLUX_URI", "Flux instance", discover_flux_job},
    {System::slurm, "SLURM_JOB_ID", "Slurm job", discover_slurm_job},
    {System::pbs, "PBS_JOBID", "PBS job", discover_pbs_job},
}};

const Reader* enclosing_reader() {
    if (host::variable("ALLOT_ID").empty())
        for (const Reader& reader : readers)
            if (!host::variable(reader.variable).empty())
                return &reader;
    return nullptr;
}

} // namespace

std::optional<System> enclosing_system() {
    const Reader* reader = enclosing_reader();
    return reader != nullptr ? std::optional(reader->system) : std::nullopt;
}

std::optional<Job> discover_job(const StartWorkers& start) {
    const Reader* reader = enclosing_reader();
    if (reader == nullptr)
        return std::nullopt;
    try {
        return reader->discover(host::variable(reader->variable), start);
    } catch (const std::exception& error) {
        throw std::runtime_error(
            fmt::format("cannot find what this {} holds: {}; give --cluster, or unset {} to use "
                        "this machine alone",
                        reader->job, error.what(), reader->variable));
    }
}

} // namespace allot::batch
