#include "tools/cli/doctor/checks.hpp"

#include "matcher/read/topology.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/dispatch/hub.hpp"
#include "tools/gate/admission.hpp"
#include "tools/mpi/family.hpp"
#include "tools/mpi/version.hpp"
#include "tools/process/cgroup.hpp"
#include "tools/process/environment.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <pmix.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

namespace allot::cli {
namespace {

using batch::Finding;
using enum Finding::Verdict;

std::int64_t count_of(Resource& node, const char* type) {
    return std::ssize(all_of_type(node, type));
}

Finding check_gpus(Resource& node) {
    const std::int64_t count = count_of(node, "gpu");
    if (count == 0 && std::filesystem::exists("/proc/driver/nvidia/gpus") &&
        process::variable("CUDA_VISIBLE_DEVICES", "all") == "all")
        return {"GPUs", limited, "NVIDIA's driver is loaded, but no GPU can be seen here",
                "in a job, ask for GPUs; elsewhere, install hwloc's plugins"};
    if (count == 0)
        return {"GPUs", untried, "this node has none for you",
                "run `allot doctor` in a job with GPUs, if you need them"};
    if (std::ranges::any_of(node.gpus, [](const GpuIdentity& gpu) { return gpu.uuid.empty(); }))
        return {"GPUs", works, counted(count, "GPU") + ", which tasks get by their numbers"};
    return {"GPUs", works, counted(count, "GPU") + ", with their UUIDs"};
}

/// Open MPI 4 reaches PMIx through a component, of which `ext` ones use the system's library.
bool has_shared_pmix(const std::string& mpirun) {
    const std::filesystem::path folder = std::filesystem::canonical(mpirun).parent_path();
    return boost::contains(
        batch::run({folder / "ompi_info", "--parsable"}, process::own_environment()),
        "mca:pmix:ext");
}

} // namespace

batch::Findings check_hardware() {
    try {
        Resource node = this_node();
        return {{"this node", works,
                 fmt::format("{} and {} can be used", counted(count_of(node, "core"), "core"),
                             counted(count_of(node, "hwthread"), "hardware thread"))},
                check_gpus(node)};
    } catch (const std::runtime_error& error) {
        return {{"this node", fails, error.what()}};
    }
}

batch::Findings check_kernel() {
    const std::optional<std::string> lack = gate::Admission({}).lack_of_kernel();
    const std::filesystem::path cgroup = process::find_delegated_cgroup(process::own_environment());
    return {
        lack
            ? Finding{"server", fails, *lack, "ask the administrator to `modprobe tcp_diag`"}
            : Finding{"server", works,
                      fmt::format("it runs on {}, and can tell who connects",
                                  std::string_view(PMIx_Get_version())
                                      .substr(0, std::string_view(PMIx_Get_version()).find(" (")))},
        cgroup.empty()
            ? Finding{"cgroups", works,
                      "none is delegated to you, so tasks are bound and their memory is watched"}
            : Finding{"cgroups", works, "each task gets one below " + cgroup.string()}};
}

Finding check_mpi() {
    const std::string mpirun = process::find_program("mpirun", process::variable("PATH"));
    if (mpirun.empty())
        return {"MPI", untried, "the PATH has no mpirun", "load your MPI, if you use one"};
    try {
        const std::optional<mpi::LauncherVersion> open_mpi = mpi::version_of(mpirun);
        if (mpi::is_hydra(mpirun))
            return {"MPI", works, "MPICH's Hydra, under which programs call allot as PMIx tools"};
        if (!open_mpi || open_mpi->is_prrte)
            return {"MPI", limited, fmt::format("{} is neither Open MPI's nor MPICH's", mpirun),
                    "start MPI tasks with the batch system's launcher, through --launcher"};
        const std::string& version = open_mpi->number;
        if (version.starts_with("4.") && !has_shared_pmix(mpirun))
            return {"MPI", limited,
                    fmt::format("Open MPI {} has PMIx built in, where `allot wrap` cannot reach it",
                                version),
                    "use one that is built on a shared libpmix; `allot exec` works with this one"};
        return {"MPI", works, fmt::format("Open MPI {}, on a shared libpmix", version)};
    } catch (const std::runtime_error& error) {
        return {"MPI", limited, error.what()};
    }
}

std::optional<Finding> check_job() {
    try {
        const std::optional<batch::BatchJob> job = dispatch::look_at_job();
        if (!job)
            return std::nullopt;
        std::int64_t cores = 0;
        std::int64_t gpus = 0;
        for (const HostTopology& host : job->nodes) {
            Resource node = node_from_xml(host.xml);
            keep_only(host.share, node);
            cores += count_of(node, "core");
            gpus += count_of(node, "gpu");
        }
        const double left = job->end - static_cast<double>(std::time(nullptr));
        return Finding{"job", works,
                       fmt::format("workers on {} reached this one, and found {} and {}{}",
                                   counted(std::ssize(job->nodes), "node"), counted(cores, "core"),
                                   counted(gpus, "GPU"),
                                   job->end > 0 ? " for another " + format_duration(left) : "")};
    } catch (const std::runtime_error& error) {
        return Finding{
            "job", fails, error.what(),
            "allot must be at the same path on every node, and the nodes must be able to "
            "open TCP connections to each other"};
    }
}

} // namespace allot::cli
