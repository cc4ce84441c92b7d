#pragma once

#include "include/allot.h"
#include "plugin/growth/offer.hpp"
#include "plugin/queue/parent.hpp"
#include "plugin/schedule/scheduler.hpp"

#include <map>
#include <set>

namespace allot::plugin {

/// Decides how many nodes to ask a parent for, and when they go back. Like the scheduler it has no
/// thread or clock. It only notes what the scheduler tells it, and acts on that in `tick`.
///
/// A review places the waiters, oldest first, on the cluster as it will be once the parent has
/// granted what was asked. A waiter that does not fit makes a new request, and a request that the
/// waiters leave unused is withdrawn.
class Growth final : public Parent {
public:
    Growth(Scheduler& scheduler, Listener& listener) : scheduler_(scheduler), listener_(listener) {}

    // allot.h describes these five, and calls `report` `progress`. They throw Refusal or
    // InputError.
    void set_parent(const allot_parent_t& parent, Cluster offer);
    void report(std::uint64_t request, std::string text);
    void join(std::uint64_t request, const Cluster& nodes, Time deadline);
    void decline(std::uint64_t request, const std::string& reason);
    void leave(std::string_view hostlist, const std::string& reason);

    Time next_deadline() const;
    void tick();
    /// Whether a reload would undo a change of nodes, or renumber what is known here.
    bool depends_on_cluster() const { return offer_ || has_changed_cluster_; }

    bool can_supply(const Jobspec& jobspec) override;
    void lacks(Ticket ticket, const Jobspec& jobspec) override;
    void settled(Ticket ticket) override;
    std::string progress(Ticket ticket) const override;
    void idle(LocationId host) override;

private:
    using RequestId = std::uint64_t;

    struct Waiter {
        Jobspec jobspec;
        std::set<RequestId> requests; ///< those whose nodes it had in the last review
        Time not_before = -never;     ///< the parent has declined, and is not asked again yet
    };
    struct NodeRequest {
        std::size_t count = 0;
        std::vector<std::string> candidates;
        std::string progress;
    };
    struct JoinedNode {
        Time deadline = never;
        Time linger_until = never;
    };
    struct Review {
        Trial trial;
        std::map<LocationId, RequestId> stand_ins;
        std::set<LocationId> used;
    };

    std::set<LocationId> review();
    bool place(Waiter& waiter, Review& review);
    void request(const Need& need, Review& review);
    void withdraw_unused(const Review& review);
    void give_back_due(const std::set<LocationId>& needed);
    void give_back(const Hosts& hosts, const std::string& reason);
    std::string remove(const Hosts& hosts, const std::string& reason);
    NodeRequest& open_request(RequestId id);
    void note_change_of_cluster();
    void review_soon();
    const Cluster& cluster() const { return scheduler_.ledger().cluster(); }
    std::size_t room() const;
    OfferedCluster& offered();

    Scheduler& scheduler_;
    Listener& listener_;
    allot_parent_t parent_{};
    std::optional<Cluster> offer_;
    std::optional<OfferedCluster> offered_; ///< made when it is needed
    std::map<Ticket, Waiter> waiters_;
    std::map<RequestId, NodeRequest> requests_;
    std::map<LocationId, JoinedNode> joined_;
    RequestId last_request_ = 0;
    Time last_review_ = -never;
    Time next_review_ = never;
    Time next_return_ = never; ///< no joined node is due to go back before this
    bool has_changed_cluster_ = false;
};

} // namespace allot::plugin
