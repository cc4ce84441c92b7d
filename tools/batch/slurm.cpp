#include "tools/batch/slurm.hpp"

#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::batch {
namespace {

const SlurmNode* find_node(std::span<const SlurmNode> nodes, const std::string& name) {
    const auto found = std::ranges::find(nodes, name, &SlurmNode::name);
    return found == nodes.end() ? nullptr : &*found;
}

void apply(const SlurmShare& held, const SlurmNode& node, NodeReport& report) {
    const std::int64_t threads = std::max<std::int64_t>(node.threads_per_core, 1);
    IdSet cores;
    for (const auto [first, last] : held.cpu_ids.ranges())
        cores.add(first / threads, last / threads);
    // Where Slurm is told that threads are cores, it numbers them one core after another.
    std::vector<IdSet> units = report.cores;
    if (node.sockets * node.cores_per_socket > std::ssize(units)) {
        units.clear();
        for (const IdSet& core : report.cores)
            for (const auto [first, last] : core.ranges())
                for (std::int64_t cpu = first; cpu <= last; ++cpu)
                    units.push_back(IdSet::of({{cpu, cpu}}));
    }
    report.keep_cores(units, cores);

    NodeShare& share = report.topology.share;
    if (held.memory_mib > 0)
        share.memory = held.memory_mib * mebibyte;
    if (node.gpus > 0 && !held.has_gpus)
        share.gpus.emplace();
    share.gpu_type = node.gpu_model;
    report.topology.properties = node.features;
}

} // namespace

Slurm::Slurm(const Interrupt* interrupt)
    : interrupt_(interrupt), environment_(outside_job(process::own_environment())) {
    process::set_variable(environment_, "SLURM_TIME_FORMAT", "%s");
    process::set_variable(environment_, "LC_ALL", "C");
}

std::string Slurm::run(const Words& command) const {
    return batch::run(command, environment_, interrupt_);
}

std::optional<SlurmJob> Slurm::job(const std::string& id) const {
    try {
        for (SlurmJob& job : parse_jobs(
                 run({"squeue", "--noheader", "--states=all", "--jobs=" + id, squeue_format})))
            if (job.id == id)
                return std::move(job);
    } catch (const CommandError& error) {
        if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos)
            throw;
    }
    return std::nullopt;
}

std::vector<SlurmNode> Slurm::nodes_of(const std::string& partition) const {
    return parse_nodes(
        run({"sinfo", "--noheader", "--Node", "--partition=" + partition, sinfo_format}));
}

std::vector<HostTopology> Slurm::held_by(const SlurmJob& job, NodeReports& reports,
                                         std::span<const SlurmNode> nodes) const {
    const auto shares = parse_shares(run({"scontrol", "--details", "show", "job", job.id}), job.id);
    std::vector<HostTopology> hosts;
    for (const std::string& name : job.nodes) {
        NodeReport& report = report_of(reports, name);
        // With no line for a node, as under select/linear, the job holds what its step can see.
        const auto share = shares.find(name);
        if (const SlurmNode* node = find_node(nodes, name); node && share != shares.end())
            apply(share->second, *node, report);
        hosts.push_back(report.topology);
    }
    return hosts;
}

Job discover_slurm_job(const std::string& id, const StartWorkers& start) {
    const Slurm slurm;
    const std::optional<SlurmJob> job = slurm.job(id);
    if (!job || job->state != "RUNNING")
        throw std::runtime_error(fmt::format("Slurm job {} is not running", printable(id)));
    const std::vector<SlurmNode> nodes = slurm.nodes_of(job->partition);
    NodeReports reports = start(launch_by_srun(id, job->nodes));
    const SlurmNode* own = find_node(nodes, host::variable("SLURMD_NODENAME"));
    return {System::slurm, slurm.held_by(*job, reports, nodes), job->end,
            own != nullptr ? own->address : reports.begin()->second.launcher};
}

} // namespace allot::batch
