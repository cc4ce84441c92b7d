#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "tools/cli/exec/foreground.hpp"
#include "tools/cli/exec/server_calls.hpp"

#include <set>

namespace allot::cli {

/// Holds as many nodes of a range as can be had, as one elastic allocation.
///
/// Some launchers cannot span two batch jobs. For those it keeps to the nodes of one job, and asks
/// for a larger allocation, of a further job, beside the present one.
class NodeRange {
public:
    /// `on_change` says that nodes may have come, or may have to go. Throws Failure.
    NodeRange(ForegroundTask& foreground, const std::string& server, const wire::Submit& task,
              std::function<void()> on_change);

    /// While no program runs: gives back what must go, and waits for the minimum. Throws Failure.
    void settle();
    const std::string& id() const { return id_; }
    std::int64_t count() const { return std::ssize(nodes_); }
    /// Since `settle`, or since it has made way for them. Nodes that the batch system is about to
    /// take count too.
    bool has_lost_nodes() const { return has_lost_; }

    // While it runs.

    /// Nodes are being taken or released, and `on_change` will follow.
    bool is_changing() const { return changes_ > 0; }
    const std::set<std::string>& leaving() const { return leaving_; }
    bool can_run_without_leaving() const { return staying() >= least_; }
    /// `settle` will exchange all its nodes for more.
    bool is_being_replaced() const { return larger_.has_value(); }
    void note_leaving(const std::string& node);
    /// No rank may run on them.
    void release(const std::set<std::string>& nodes);
    void release_leaving() { release(std::set{leaving_}); }
    void want(std::int64_t least, std::int64_t most);
    /// Keeps only its first so many nodes, and takes no more.
    void stop_growing(std::int64_t most) { want(std::min(range().min, most), most); }
    /// More nodes are taken only if the time that is left will repay this.
    void set_cost_of_change(events::Seconds cost) { cost_ = cost; }

private:
    Count& range() { return jobspec_.resources.front().count; }
    std::int64_t staying() const { return count() - std::ssize(leaving_); }
    Jobspec jobspec_for(Count count) const;
    InfoArray request(std::int64_t least) const;
    InfoArray on_own_job(InfoArray request) const;
    InfoArray beyond_the_cluster(const InfoArray& request, const pmix::Reply& inventory) const;

    void acquire();
    void return_to_own_job();
    void adopt(const pmix::Reply& grant, std::vector<std::string> job_nodes);
    void add_nodes(const pmix::Reply& grant);
    void choose_to_leave(std::int64_t nodes);
    void announce_range();
    void ask_for_larger();
    void take_event(const pmix::Reply& event);
    void consider_offer(std::int64_t nodes);
    bool repays(std::int64_t more, const pmix::Reply& time_left);
    void change(pmix_alloc_directive_t directive, InfoArray request);

    ForegroundTask& foreground_;
    const std::function<void()> on_change_;
    const wire::Submit& task_;
    /// Those of the job that this runs in, if all nodes must be of one job.
    const std::vector<std::string> own_job_;
    ServerCalls server_;
    Jobspec jobspec_;
    std::int64_t least_ = 1; ///< that the program can start on
    events::Seconds cost_{10};

    std::string id_;
    std::vector<std::string> nodes_;     ///< in the order in which they came
    std::vector<std::string> job_nodes_; ///< those that it must keep to, if it must
    std::set<std::string> leaving_;      ///< among `nodes_`
    std::optional<pmix::Reply> larger_;  ///< has been granted
    bool awaits_larger_ = false;
    int changes_ = 0; ///< under way
    bool has_lost_ = false;
};

} // namespace allot::cli
