#include "tools/batch/slurm/discovery.hpp"

#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/names.hpp"
#include "tools/batch/slurm/steps.hpp"
#include "tools/process/environment.hpp"

#include <algorithm>

namespace allot::batch::slurm {
namespace {

const NodeRecord* find_node(std::span<const NodeRecord> nodes, const std::string& name) {
    const auto found = std::ranges::find(nodes, name, &NodeRecord::name);
    return found == nodes.end() ? nullptr : &*found;
}

/// What Slurm takes for cores. Where it is told that threads are cores, it numbers them one core
/// after another.
std::vector<IdSet> units_of(const NodeReport& report, const NodeRecord* node) {
    if (node == nullptr || node->all_cores <= std::ssize(report.cores))
        return report.cores;
    std::vector<IdSet> threads;
    for (const IdSet& core : report.cores)
        for (const std::int64_t cpu : core.ids())
            threads.push_back(IdSet::of({{cpu, cpu}}));
    return threads;
}

/// The kernel's word counts wherever a cgroup or a binding keeps the worker to the job's CPUs.
/// Slurm's own numbers are for a site that confines nothing.
void keep_cpus(const Share& held, const NodeRecord* node, NodeReport& report) {
    const std::vector<IdSet> units = units_of(report, node);
    // scontrol numbers whole cores if it may not read the node's record either.
    const std::int64_t threads =
        node != nullptr ? std::max<std::int64_t>(node->threads_per_core, 1) : 1;
    IdSet chosen;
    for (const auto [first, last] : held.cpu_ids.ranges())
        chosen.add(first / threads, last / threads);
    std::int64_t count = chosen.size();
    if (held.has_more_cpus) {
        const std::int64_t cpus_per_unit =
            node != nullptr ? std::max<std::int64_t>(node->cpus / node->cores, 1) : 1;
        count = std::max(count, report.job_cpus / cpus_per_unit);
    }
    if (std::ssize(report.usable_among(units)) <= count)
        return;
    // Slurm has not said which the rest are, and has given them no meaning either.
    for (std::int64_t unit = std::ssize(units) - 1; unit >= 0 && chosen.size() < count; --unit)
        chosen.add(unit);
    report.keep_cores(units, chosen);
}

} // namespace

void keep_share(const Share& held, const NodeRecord* node, NodeReport& report) {
    keep_cpus(held, node, report);
    NodeShare& share = report.topology.share;
    if (const Amount memory =
            std::max(held.memory_mib, held.memory_mib_per_cpu * report.job_cpus) * mebibyte;
        memory > 0)
        share.memory = std::min(share.memory.value_or(memory), memory);
    // GPUs that Slurm does not know of are anybody's.
    if (held.gres && !held.gres->has_gpus() && (node == nullptr || node->gres.has_gpus()))
        share.gpus.emplace();
    else if (held.gres && held.gres->has_gpus() && !report.names_gpus)
        share.gpus = held.gres->gpu_ids;
    share.gpu_type = held.gres.value_or(GresList{}).gpu_type;
    if (node != nullptr && share.gpu_type.empty())
        share.gpu_type = node->gres.gpu_type;
    if (node != nullptr)
        report.topology.properties = node->features;
}

BatchJob start_in(std::span<const JobRecord> components, const Commands& slurm, Workers& workers,
                  const WorkerOwner& owner, const Words& options, const Interrupt* interrupt) {
    std::map<std::string, Share> shares;
    Words names;
    for (const JobRecord& component : components) {
        std::map<std::string, Share> own = slurm.shares_of(component.id);
        // Components may share a node, which has only one worker.
        JobRecord rest = component;
        std::erase_if(rest.nodes, [&](auto& node) { return std::ranges::count(names, node) > 0; });
        note_holder(rest, own);
        names.insert(names.end(), rest.nodes.begin(), rest.nodes.end());
        shares.merge(own);
    }
    const std::vector<NodeRecord> nodes = slurm.nodes({names.begin(), names.end()});
    std::vector<WorkerLaunch> launches = steps_for_workers(names);
    for (WorkerLaunch& launch : launches)
        launch.command.insert(launch.command.end(), options.begin(), options.end());
    NodeReports reports = workers.start(std::move(launches), owner, interrupt);

    const NodeRecord* own = find_node(nodes, process::variable(node_variable));
    BatchJob job{
        {}, end_of(components), own != nullptr ? own->address : reports.begin()->second.launcher};
    job.network = slurm.network();
    for (const std::string& name : names) {
        NodeReport& report = report_of(reports, name);
        // With no line for a node, as under select/linear, the job holds what its step can see.
        if (const auto share = shares.find(name); share != shares.end())
            keep_share(share->second, find_node(nodes, name), report);
        job.nodes.push_back(report.topology);
    }
    return job;
}

void complete_report(NodeReport& report) {
    report.launcher = process::variable("SLURM_LAUNCH_NODE_IPADDR");
    report.job_cpus = to_integer(process::variable("SLURM_CPUS_ON_NODE")).value_or(0);
    if (process::variable("SLURM_STEP_ID").empty())
        return;
    // Numbers are those that the step's processes know the GPUs by. UUIDs, as of MIG instances, are
    // in the topology already, and Slurm's own numbers for those mean nothing to a runtime.
    for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
        const std::string list = process::variable(name);
        if (list.empty())
            continue;
        report.names_gpus = true;
        if (list.find_first_not_of("0123456789,") == std::string::npos)
            report.topology.share.gpus = IdSet::parse(list);
        return;
    }
}

} // namespace allot::batch::slurm
