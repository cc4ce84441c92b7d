#include "tools/batch/slurm/parent.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/further_job.hpp"
#include "tools/batch/slurm/offer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

namespace allot::batch::slurm {
namespace {

using namespace std::chrono_literals;

constexpr auto between_readings_of_limits = 10min;
/// Stand for the nodes of a partition that is private.
constexpr std::string_view unnamed_nodes = "unnamed[0-1023]";

bool is_within(const Limits& limits, const ParentNeed& need, std::int64_t minutes) {
    const auto nodes = static_cast<std::int64_t>(need.nodes);
    return nodes >= limits.min_nodes && nodes <= std::min(limits.max_nodes, limits.max_total) &&
           limits.max_granted > 0 && (need.cores == 0 || limits.lends_parts) &&
           minutes * 60 <= limits.max_seconds;
}

} // namespace

SlurmParent::SlurmParent(Workers& workers, const Words& options, std::span<const HostTopology> held)
    : SlurmParent(workers, options, held, Commands().running(own_job())) {}

SlurmParent::SlurmParent(Workers& workers, const Words& options, std::span<const HostTopology> held,
                         const std::vector<JobRecord>& first)
    : workers_(workers), job_name_(fmt::format("allot-{}-{}", own_job(), getpid())),
      template_(Commands(), first, options), site_(Commands(), template_.submitter()),
      first_end_(end_of(first)) {
    find_nodes(held, first.front());
    std::vector<NodeRecord> nodes = partition_;
    std::erase_if(nodes, [&](auto& node) { return template_.excluded().contains(node.name); });
    if (nodes.empty())
        throw InputError("--parent-option excludes every node of the partition");
    for (NodeRecord& node : nodes)
        node.memory_mib = site_.memory_of(node);
    offer_ = offer_of(nodes, held, Commands().network());
    read_limits(Commands());
}

void SlurmParent::find_nodes(std::span<const HostTopology> held, const JobRecord& first) {
    const std::string& partition = template_.submitter().partition;
    const bool is_private =
        site_.config().text("PrivateData").find("partitions") != std::string_view::npos;
    Nodes names = nodes_in(site_.partition().text("Nodes"));
    if (names.empty() && !is_private && partition != first.partition)
        throw InputError(fmt::format("Slurm's partition {} has no nodes", quote(partition)));
    knows_names_ = !names.empty();
    if (knows_names_)
        partition_ = Commands().nodes(names);
    knows_nodes_ = !partition_.empty();
    if (knows_nodes_)
        return;
    NodeRecord like = node_like(held.empty() ? this_host() : held.front());
    for (const std::string& name : knows_names_ ? names : nodes_in(unnamed_nodes)) {
        like.name = name;
        partition_.push_back(like);
    }
}

/// What was learnt from refusals is kept until the site states something else.
void SlurmParent::read_limits(const Commands& slurm) {
    Limits stated = Site(slurm, template_.submitter())
                        .limits(std::ranges::min(partition_, {}, &NodeRecord::cpus).cpus);
    stated.lends_parts = stated.lends_parts && knows_nodes_ && !template_.fixes_size();
    stated.max_seconds = std::min(stated.max_seconds, template_.seconds().value_or(Limits::any));
    const std::scoped_lock lock(mutex_);
    limits_read_ = std::chrono::steady_clock::now();
    if (std::exchange(stated_, stated) != stated)
        limits_ = stated;
}

Limits SlurmParent::limits() const {
    const std::scoped_lock lock(mutex_);
    return limits_;
}

std::unique_ptr<Lease> SlurmParent::lease(const Interrupt& interrupt) {
    return further_job(*this, interrupt);
}

std::vector<ParentScheduler::Deadline> SlurmParent::look_again(const Interrupt& interrupt) {
    const Commands slurm(&interrupt);
    first_end_ = end_of(slurm.running(own_job()));
    std::unique_lock lock(mutex_);
    const bool is_stale =
        std::chrono::steady_clock::now() > limits_read_ + between_readings_of_limits;
    lock.unlock();
    if (is_stale)
        read_limits(slurm);
    std::vector<Deadline> deadlines;
    for (const JobRecord& job : slurm.jobs({"--me", "--states=RUNNING", "--name=" + job_name_}))
        deadlines.push_back({{job.nodes.begin(), job.nodes.end()}, job.end});
    return deadlines;
}

std::optional<std::int64_t> SlurmParent::minutes_left_at(double time) const {
    const double end = first_end_;
    if (end == 0)
        return std::nullopt;
    if (time >= end)
        throw std::runtime_error("the first job's time is up");
    return std::llround(std::ceil((end - time) / 60));
}

std::optional<std::int64_t> SlurmParent::minutes_for(const ParentNeed& need) const {
    std::int64_t minutes =
        std::min(minutes_left_at(static_cast<double>(std::time(nullptr))).value_or(Limits::any),
                 std::max<std::int64_t>(limits().max_seconds / 60, 1));
    if (need.seconds > 0)
        minutes = std::min<std::int64_t>(minutes, std::llround(std::ceil(need.seconds / 60)));
    return minutes < Limits::any / 60 ? std::optional(minutes) : std::nullopt;
}

std::optional<Words> SlurmParent::salloc_command(const ParentNeed& need, bool is_exclusive) const {
    // Slurm 22.05 takes every node of a --nodelist, so the choice is given by what it leaves out.
    Nodes excluded = template_.excluded();
    std::vector<const NodeRecord*> candidates;
    for (const NodeRecord& node : partition_)
        if (need.candidates.contains(node.name))
            candidates.push_back(&node);
        else if (knows_names_)
            excluded.insert(node.name);
    const std::optional<Words> size = is_exclusive || limits().lends_parts
                                          ? size_options(need, candidates, site_, is_exclusive)
                                          : std::nullopt;
    if (!size)
        return std::nullopt;
    Words command = template_.options(*size, minutes_for(need));
    command.insert(command.begin(), {"salloc", "--no-kill", "--no-bell", "--wait-all-nodes=1"});
    command.insert(command.end(), {"--job-name=" + job_name_,
                                   fmt::format("--nodes={}-{}", need.least_nodes, need.nodes)});
    if (!excluded.empty())
        command.push_back("--exclude=" + hostlist_of(excluded));
    return command;
}

bool SlurmParent::learn(Objection objection, const std::string& words, const ParentNeed& need,
                        const Commands& slurm) {
    const std::int64_t minutes = minutes_for(need).value_or(0);
    read_limits(slurm);
    if (!is_within(limits(), need, minutes) || objection == Objection::hopeless)
        return false;
    if (objection == Objection::node_count && !site_.partition().empty())
        return true; // it is within the partition's limits, so nodes are down

    // The user's other jobs will end, and those of a group may.
    const std::string states =
        objection == Objection::too_many_submitted ? "PENDING,RUNNING" : "RUNNING";
    const std::vector<JobRecord> ours =
        slurm.jobs({"--me", "--states=RUNNING", "--name=" + job_name_});
    const bool counts_others = objection == Objection::too_many_jobs ||
                               objection == Objection::too_many_submitted ||
                               objection == Objection::too_much_in_all;
    const bool has_others =
        counts_others && slurm.jobs({"--me", "--states=" + states}).size() >
                             ours.size() + slurm.components_of(own_job()).size();
    if (has_others || objection == Objection::too_much_in_group)
        return true;

    const std::scoped_lock lock(mutex_);
    const Limits before = limits_;
    guess_limit(objection, need, ours);
    if (objection == Objection::too_long && minutes > 1)
        limits_.max_seconds = std::min(limits_.max_seconds, minutes / 2 * 60);
    if (limits_ != before)
        limits_.words.push_back(words);
    return false;
}

/// Slurm names the limit, but not its value. Halving and doubling take few jobs to find one.
void SlurmParent::guess_limit(Objection objection, const ParentNeed& need,
                              std::span<const JobRecord> ours) {
    const auto nodes = static_cast<std::int64_t>(need.nodes);
    std::int64_t held = 0;
    for (const JobRecord& job : ours)
        held += std::ssize(job.nodes);
    const bool is_too_small =
        objection == Objection::too_small || (objection == Objection::node_count && nodes == 1);
    if (objection == Objection::too_many_jobs || objection == Objection::too_many_submitted)
        limits_.max_granted = std::min(limits_.max_granted, std::ssize(ours));
    else if (objection == Objection::too_much_in_all)
        limits_.max_total = std::min(limits_.max_total, held + nodes / 2);
    else if (is_too_small && need.cores > 0)
        limits_.lends_parts = false;
    else if (is_too_small)
        limits_.min_nodes = std::max(limits_.min_nodes, 2 * nodes);
    else if (objection != Objection::too_long && nodes > 1)
        limits_.max_nodes = std::min(limits_.max_nodes, (nodes + 1) / 2);
}

} // namespace allot::batch::slurm
