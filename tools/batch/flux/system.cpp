#include "tools/batch/flux/system.hpp"

#include "matcher/read/read.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/flux/run.hpp"
#include "tools/batch/slurm/names.hpp"
#include "tools/batch/variables.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

#include <cmath>

namespace allot::batch::flux {
namespace {

Description instance_r() {
    return parse_description(process::output_of({{"flux", "kvs", "get", "resource.R"}}),
                             "Flux's R");
}

/// Flux keeps both up to date when a time limit is changed.
Description own_r() {
    const std::string id = process::variable("FLUX_JOB_ID");
    return id.empty() ? instance_r()
                      : parse_description(process::output_of({{"flux", "job", "info", id, "R"}}),
                                          "Flux's R");
}

double end_of(const Description& r) {
    return std::isfinite(r.expiration) ? r.expiration : 0;
}

IdSet ids_of(const Cluster& cluster, LocationId host, TypeId type) {
    IdSet ids;
    for (const Part& part : cluster.layout_of(host).parts)
        if (part.type == type)
            ids.add(part.id);
    return ids;
}

/// With no `brokers`, on all those of the instance.
WorkerLaunch launch_on(const Words& nodes, const IdSet& brokers = {}) {
    Words flux{"flux", "exec", "--noinput"};
    if (!brokers.empty())
        flux.push_back("--rank=" + brokers.text());
    WorkerLaunch launch = launch_with(std::move(flux), nodes);
    // Each broker has its own, if it runs in another system's job.
    std::erase_if(launch.environment, [](const std::string& entry) {
        return entry.starts_with(std::string(slurm::node_variable) + '=') ||
               starts_with_any(entry, {"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=",
                                       "ZE_AFFINITY_MASK=", "GPU_DEVICE_ORDINAL="});
    });
    return launch;
}

class Flux final : public System {
public:
    constexpr Flux() : System({"Flux", "Flux instance", "FLUX_URI", "flux", "flux"}) {}

    /// The script of `flux batch` or `flux alloc` holds its whole instance. A task of `flux run`
    /// holds what it is bound to.
    BatchJob discover(Workers& workers, const WorkerOwner& owner) const override {
        const Description r = own_r();
        if (!process::variable("FLUX_JOB_ID").empty())
            return {{this_host()}, end_of(r)};
        Words names;
        for (const LocationId host : r.cluster.hosts())
            names.push_back(r.cluster.location(host).name);
        NodeReports reports = workers.start({launch_on(names)}, owner, nullptr);
        BatchJob job{{}, end_of(r)};
        for (const LocationId host : r.cluster.hosts()) {
            NodeReport& report = report_of(reports, r.cluster.location(host).name);
            // An instance numbers the cores that its brokers are bound to from 0, and keeps the
            // GPUs' numbers.
            report.keep_cores(report.usable_cores(),
                              ids_of(r.cluster, host, r.cluster.known().core));
            report.topology.share.gpus = ids_of(r.cluster, host, r.cluster.known().gpu);
            job.nodes.push_back(report.topology);
        }
        return job;
    }

    JobState look_at_job(const Interrupt& /*interrupt*/) const override {
        return {end_of(own_r())};
    }

    Findings examine(bool /*may_submit*/) const override {
        try {
            const std::string version = process::output_of({{"flux", "getattr", "version"}});
            return {{"Flux", Finding::Verdict::works,
                     fmt::format("flux-core {} answers", trim(version))},
                    {"growth", Finding::Verdict::limited, "--grow cannot get nodes from Flux",
                     "ask for the most that the work needs in `flux batch`"}};
        } catch (const std::runtime_error& error) {
            return {{"Flux", Finding::Verdict::limited, error.what(),
                     "run `allot doctor` inside `flux alloc`"}};
        }
    }

    std::vector<WorkerLaunch> launch_workers(const Words& nodes) const override {
        const Cluster cluster = instance_r().cluster;
        IdSet brokers;
        for (const std::string& node : nodes) {
            const std::optional<LocationId> found = cluster.resolve_host(node);
            if (!found)
                throw std::runtime_error(
                    fmt::format("{} is not in this Flux instance", quote(node)));
            brokers.add(cluster.location(*found).rank);
        }
        return {launch_on(nodes, brokers)};
    }

    bool is_known_to_mpirun() const override { return false; }

    LauncherLine launch_ranks(LauncherLine line, const Words& nodes) const override {
        return {run_for_ranks(std::move(line.command), nodes), std::move(line.environment)};
    }

    bool is_own_variable(std::string_view entry) const override {
        return entry.starts_with("FLUX_");
    }

    bool describes_ranks(std::string_view entry) const override {
        return starts_with_any(entry,
                               {"FLUX_TASK_", "FLUX_JOB_SIZE=", "FLUX_JOB_NNODES=", "FLUX_PMI_"});
    }
};

} // namespace

const System& system() {
    static constexpr Flux flux;
    return flux;
}

} // namespace allot::batch::flux
