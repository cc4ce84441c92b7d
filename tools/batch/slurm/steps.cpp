#include "tools/batch/slurm/steps.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/commands.hpp"
#include "tools/process/environment.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::batch::slurm {
namespace {

/// In a worker's environment: the options that put a step where the worker is.
constexpr const char* place_variable = "ALLOT_SLURM_STEP";

struct Holder {
    Words job;                    ///< the options that name it
    std::optional<GresList> gres; ///< where Slurm says what it holds of each node
    std::shared_ptr<const std::map<std::int64_t, Nodes>> by_gpus; ///< all the job's nodes
};

class Holders {
public:
    void note(const JobRecord& job, const std::map<std::string, Share>& shares) {
        const std::size_t plus = job.label.find('+');
        const Words options = plus == std::string::npos
                                  ? Words{"--jobid=" + job.id}
                                  : Words{"--jobid=" + job.label.substr(0, plus),
                                          "--het-group=" + job.label.substr(plus + 1)};
        const auto by_gpus = std::make_shared<std::map<std::int64_t, Nodes>>();
        for (const auto& [node, share] : shares)
            (*by_gpus)[share.gres.value_or(GresList{}).count("gpu")].insert(node);
        const std::scoped_lock lock(mutex_);
        for (const std::string& node : job.nodes) {
            const auto share = shares.find(node);
            by_node_[node] = {options, share != shares.end() ? share->second.gres : std::nullopt,
                              by_gpus};
        }
    }

    /// A process that was given its cluster, or is only a client, has not asked about its job yet.
    Holder of(const std::string& node) {
        if (const std::optional<Holder> known = find(node))
            return *known;
        const Commands slurm;
        for (const JobRecord& job : slurm.components_of(own_job()))
            note(job, slurm.shares_of(job.id));
        return find(node).value_or(Holder{{"--jobid=" + own_job()}});
    }

private:
    std::optional<Holder> find(const std::string& node) {
        const std::scoped_lock lock(mutex_);
        const auto found = by_node_.find(node);
        return found == by_node_.end() ? std::nullopt : std::optional(found->second);
    }

    std::mutex mutex_;
    std::map<std::string, Holder> by_node_;
};

/// Which job holds a node is as much the process's own as SLURM_JOB_ID is.
Holders& holders() {
    static Holders all;
    return all;
}

/// The options for all that one job holds of these nodes, but for devices that only some have.
///
/// A step that names no devices inherits the job's --gpus or --gpus-per-task, whatever its size.
Words options_for(const Words& nodes) {
    const Holder first = holders().of(nodes.front());
    Words options = first.job;
    if (!first.gres)
        return options;
    std::map<std::string, std::int64_t> each = first.gres->counts;
    std::int64_t gpus = 0;
    for (const std::string& node : nodes) {
        const GresList gres = holders().of(node).gres.value_or(GresList{});
        gpus += gres.count("gpu");
        for (auto& [name, count] : each)
            count = std::min(count, gres.count(name));
    }
    const std::int64_t least = each.contains("gpu") ? each.at("gpu") : 0;
    // Slurm 22.05 refuses a step for what the job's other nodes lack, unless they are excluded.
    Nodes lacking;
    for (const auto& [count, some] : *first.by_gpus)
        if (count < least)
            lacking.insert(some.begin(), some.end());
    if (!lacking.empty())
        options.push_back("--exclude=" + hostlist_of(lacking));
    const bool counts_all_gpus = least > 0 && gpus > least * std::ssize(nodes);
    if (counts_all_gpus)
        options.push_back(fmt::format("--gpus={}", gpus));
    Words devices;
    for (const auto& [name, count] : each)
        if (count > 0 && !(name == "gpu" && counts_all_gpus) &&
            !(gpus > 0 && (name == "shard" || name == "mps")))
            devices.push_back(fmt::format("{}:{}", name, count));
    if (!devices.empty())
        options.push_back(fmt::format("--gres={}", joined(devices, ",")));
    else if (!counts_all_gpus)
        options.emplace_back("--gres=none");
    return options;
}

/// With no binding asked for, Slurm binds a task to all that its step holds.
Words srun_with(const Words& options) {
    Words srun{"srun", "--overlap", "--whole", "--mem=0", "--cpu-bind=none", "--export=ALL"};
    srun.insert(srun.end(), options.begin(), options.end());
    return srun;
}

/// In hexadecimal, of any length.
std::string mask_of(const IdSet& cpus) {
    std::string digits(static_cast<std::size_t>(cpus.ranges().back().last / 4 + 1), 0);
    for (const std::int64_t cpu : cpus.ids())
        digits.rbegin()[cpu / 4] |= static_cast<char>(1 << cpu % 4);
    std::ranges::transform(digits, digits.begin(),
                           [](unsigned char value) { return "0123456789abcdef"[value]; });
    return "0x" + digits;
}

} // namespace

void note_holder(const JobRecord& job, const std::map<std::string, Share>& shares) {
    holders().note(job, shares);
}

std::vector<WorkerLaunch> steps_for_workers(const Words& nodes) {
    std::map<Words, Words> alike;
    for (const std::string& node : nodes)
        alike[options_for({node})].push_back(node);
    std::vector<WorkerLaunch> launches;
    for (const auto& [for_one, some] : alike) {
        Words srun = srun_with(options_for(some));
        srun.insert(srun.end(), {fmt::format("--nodelist={}", fold_hostlist(some)),
                                 fmt::format("--nodes={}", some.size()),
                                 fmt::format("--ntasks={}", some.size()), "--ntasks-per-node=1",
                                 "--mpi=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0",
                                 "--input=none", "--job-name=allot-worker"});
        WorkerLaunch& launch = launches.emplace_back(launch_with(std::move(srun), some));
        launch.command.emplace_back(wait_for_slurm_to_kill);
        launch.environment = outside_job(std::move(launch.environment));
        process::set_variable(launch.environment, place_variable, joined(for_one, " "));
        launch.is_killed_once_they_run = true;
    }
    return launches;
}

Words step_for_ranks(const Words& srun, const Words& nodes) {
    const Nodes distinct(nodes.begin(), nodes.end());
    if (own_job().empty() || std::ranges::any_of(distinct, [&](const std::string& node) {
            return holders().of(node).job != holders().of(nodes.front()).job;
        }))
        throw InputError("srun can start the ranks only if one Slurm job holds all their nodes");
    Words words = srun_with(options_for({distinct.begin(), distinct.end()}));
    words[0] = srun[0];
    words.insert(words.end(),
                 {"--job-name=allot-mpi", "--kill-on-bad-exit", "--wait=0", "--input=none",
                  "--distribution=arbitrary", fmt::format("--ntasks={}", nodes.size()),
                  fmt::format("--nodelist={}", joined(nodes, ","))});
    words.insert(words.end(), srun.begin() + 1, srun.end());
    return words;
}

std::string options_for_own_steps(const IdSet& cpus) {
    return fmt::format(
        "{} --nodelist={} --nodes=1 --overlap --whole --mem=0 --cpu-bind=mask_cpu:{}",
        process::variable(place_variable, ("--jobid=" + own_job()).c_str()),
        ranks::name_of_this_host(), mask_of(cpus));
}

} // namespace allot::batch::slurm
