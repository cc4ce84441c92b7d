#include "tools/batch/slurm/commands.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"
#include "tools/process/backoff.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::batch::slurm {

std::string own_job() {
    return process::variable("SLURM_JOB_ID");
}

Words outside_job(Words environment) {
    // Slurm sets the GPU variables anew on a node with GPUs, and would pass these to one without.
    std::erase_if(environment, [](const std::string& entry) {
        return starts_with_any(entry, {"SLURM_", "SLURMD_", "SRUN_", "SALLOC_", "SQUEUE_", "SINFO_",
                                       "SCONTROL_", "SCANCEL_",
                                       "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=",
                                       "ZE_AFFINITY_MASK=", "GPU_DEVICE_ORDINAL="}) &&
               !starts_with_any(entry, {"SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT="});
    });
    return environment;
}

Commands::Commands(const Interrupt* interrupt)
    : interrupt_(interrupt), environment_(outside_job(process::own_environment())) {
    process::set_variable(environment_, "SLURM_TIME_FORMAT", "%s");
    process::set_variable(environment_, "LC_ALL", "C");
}

std::string Commands::run(const Words& command) const {
    return batch::run(command, environment_, interrupt_);
}

std::vector<JobRecord> Commands::jobs(const Words& filters) const {
    Words squeue{"squeue", "--noheader", "--all", squeue_format};
    squeue.insert(squeue.end(), filters.begin(), filters.end());
    try {
        return parse_jobs(run(squeue));
    } catch (const CommandError& error) {
        if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos)
            throw;
        return {};
    }
}

std::vector<JobRecord> Commands::components_of(const std::string& id) const {
    std::vector<JobRecord> found = jobs({"--states=all", "--jobs=" + id});
    // The id of an array's last job stands for the whole array too.
    std::erase_if(found,
                  [&](auto& job) { return job.id != id && !job.label.starts_with(id + '+'); });
    std::ranges::sort(found, {}, [](auto& job) { return to_integer(job.id); });
    return found;
}

std::optional<JobRecord> Commands::job(const std::string& id) const {
    std::vector<JobRecord> found = components_of(id);
    return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<JobRecord> Commands::running(const std::string& id) const {
    using namespace std::chrono_literals;
    for (process::Backoff pauses{500ms, 10s};;) {
        std::vector<JobRecord> found = components_of(id);
        if (std::ranges::count(found, "CONFIGURING", &JobRecord::state) > 0)
            wait_for_any({}, pauses.next(), interrupt_);
        else if (found.empty() || found.front().state != "RUNNING")
            throw std::runtime_error(fmt::format("Slurm job {} is not running", printable(id)));
        else
            return found;
    }
}

std::map<std::string, Share> Commands::shares_of(const std::string& id) const {
    // With --details, scontrol 22.05 crashes where nodes are private.
    const std::string details = show({"--details", "job", id});
    return details.empty() ? parse_request(run({"scontrol", "show", "job", id}), id)
                           : parse_shares(details, id);
}

std::string Commands::show(const Words& what) const {
    Words scontrol{"scontrol", "--all", "show"};
    scontrol.insert(scontrol.end(), what.begin(), what.end());
    try {
        return run(scontrol);
    } catch (const CommandError& error) {
        if (is_transient(error.what()))
            throw;
        return "";
    }
}

std::vector<NodeRecord> Commands::nodes(const Nodes& names) const {
    return parse_nodes(show({"nodes", hostlist_of(names)}));
}

std::vector<NetworkLink> Commands::network() const {
    try {
        return parse_network(run({"scontrol", "show", "topology"}));
    } catch (const std::runtime_error&) {
        return {}; // the nodes can be used without it
    }
}

} // namespace allot::batch::slurm
