#pragma once

#include "tools/dispatch/roster.hpp"
#include "tools/dispatch/scheduler_link.hpp"
#include "tools/ranks/rank.hpp"

namespace allot::dispatch {

/// A job step that the scheduler has started, and that the dispatcher must end.
struct HeldStep {
    std::string nspace;
    std::string allocation; ///< the bare number
    std::string number;
    std::vector<ranks::Rank> slots;
    std::string why; ///< it is being taken back, if an event has said
    /// The scheduler wants these ranks ended.
    std::function<void(const IdSet& ranks, events::Seconds grace)> on_stop;

    std::string why_stopped() const { return why.empty() ? wire::was_released : why; }
};

/// What to ask the scheduler for.
struct StepRequest {
    std::string nspace;
    std::string name;
    InfoArray attributes;
    bool is_new = true;
    /// If given, the request is made in this namespace's name, on its allocations.
    std::string owner;
};

/// Gets job steps from the scheduler and ends them, and keeps it from granting a node that is in
/// doubt.
class StepGrants {
public:
    explicit StepGrants(std::unique_ptr<SchedulerLink> link);

    /// Exactly one of the two is called. The step lasts until `end`.
    void ask(StepRequest request, std::function<void(HeldStep&)> on_grant,
             std::function<void(wire::Refused)> on_refusal);
    void cancel(const std::string& nspace, const std::string& name);
    void end_ranks(const HeldStep& step, const IdSet& ranks);
    /// `then` runs once the slots are free. `account` says how it ended, for `allot why`.
    void end(HeldStep& step, int exit_code, std::function<void()> then = {},
             const std::string& account = "");

    /// Drains or undrains the node, as its state demands.
    void follow(const WorkerNode& node);
    /// Whether the scheduler is known to avoid the node.
    bool is_set_aside(const std::string& node) const {
        return set_aside_.contains(key_of_node(node));
    }

    SchedulerLink& link() { return *link_; }

    std::function<void(const std::string& nspace, const std::string& name, const std::string& text)>
        on_waiting;
    std::function<void()> on_server_lost;

private:
    HeldStep& hold(const std::string& nspace, const pmix::Reply& grant);
    std::vector<pmix::Reply> take_early_stops(const std::string& step);
    void explain(const StepRequest& request, pmix_status_t status,
                 std::function<void(wire::Refused)> then);
    void take_event(const std::string& nspace, const pmix::Reply& event);

    std::unique_ptr<SchedulerLink> link_;
    std::unordered_map<std::string, HeldStep> steps_; ///< by number
    std::set<std::string> set_aside_;
    int unanswered_ = 0; ///< requests for steps
    std::map<std::string, std::vector<pmix::Reply>> early_stops_;
};

} // namespace allot::dispatch
