#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/flux/system.hpp"
#include "tools/batch/pbs/system.hpp"
#include "tools/batch/slurm/system.hpp"
#include "tools/process/environment.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>

namespace allot::batch {

std::unique_ptr<ParentScheduler> System::parent(Workers& /*workers*/, const Words& /*options*/,
                                                const BatchJob* /*job*/) const {
    throw InputError(fmt::format("--grow cannot get nodes for a {}; give --parent", names_.job));
}

Words System::job_ids() const {
    return {process::variable(names_.job_variable)};
}

std::span<const System* const> all_systems() {
    // Slurm's PBS emulation sets PBS_JOBID too.
    static const std::array systems{&flux::system(), &slurm::system(), &pbs::system()};
    return systems;
}

const System* system_of_job() {
    for (const System* system : all_systems())
        if (!process::variable(system->names().job_variable).empty())
            return system;
    return nullptr;
}

const System* enclosing_system() {
    return process::variable("ALLOT_ID").empty() ? system_of_job() : nullptr;
}

const System* system_of_launcher(const std::string& program) {
    const std::string name = std::filesystem::path(program).filename();
    for (const System* system : all_systems())
        if (const std::string_view launcher = system->names().launcher;
            !launcher.empty() && name.starts_with(launcher))
            return system;
    return nullptr;
}

Words reach_of(const Words& launcher) {
    const System* system = launcher.empty() ? nullptr : system_of_launcher(launcher.front());
    return system != nullptr && system == system_of_job() ? system->reach_of_launcher() : Words{};
}

std::optional<BatchJob> discover_job(Workers& workers, const WorkerOwner& owner) {
    const System* system = enclosing_system();
    if (system == nullptr)
        return std::nullopt;
    try {
        return system->discover(workers, owner);
    } catch (const std::exception& error) {
        throw std::runtime_error(
            fmt::format("cannot find what this {} holds: {}; give --cluster, or unset {} to use "
                        "this machine alone",
                        system->names().job, error.what(), system->names().job_variable));
    }
}

std::vector<WorkerLaunch> launch_workers_on(const Words& nodes) {
    const bool is_local = ranks::is_this_host(nodes.front());
    if (const System* system = system_of_job(); system != nullptr && !is_local)
        return system->launch_workers(nodes);
    WorkerLaunch launch =
        launch_with(is_local ? Words{}
                             : Words{"mpirun", "-n", std::to_string(nodes.size()), "--host",
                                     joined(nodes, ","), "--map-by", "seq:oversubscribe",
                                     "--bind-to", "none", "-x", "ALLOT_WORKER"},
                    nodes);
    launch.is_local = launch.passes_environment = is_local;
    launch.knows_node_names = false;
    return {launch};
}

} // namespace allot::batch
