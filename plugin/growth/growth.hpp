#pragma once

#include "plugin/growth/pace.hpp"
#include "plugin/growth/ranges.hpp"
#include "plugin/growth/review.hpp"
#include "plugin/queue/parent.hpp"
#include "plugin/schedule/scheduler.hpp"

#include <unordered_map>

namespace allot::plugin {

/// Borrows nodes from a parent as each Review advises, and learns from what comes of that. Like the
/// scheduler it has no thread or clock. It only notes what the scheduler tells it, and acts on that
/// in `tick`.
class Growth final : public Parent {
public:
    Growth(Scheduler& scheduler, Listener& listener)
        : scheduler_(scheduler), listener_(listener), borrowed_(scheduler.ledger()),
          ranges_(scheduler, listener) {}

    // allot.h describes these, and calls `report` `progress`. They throw Refusal or InputError.
    void set_parent(const allot_parent_t& parent, Cluster offer);
    void set_limits(ParentLimits limits);
    void report(AskId id, std::string text);
    void join(AskId id, const Cluster& nodes, Time deadline);
    void decline(AskId id, const std::string& reason);
    void leave(std::string_view hostlist, const std::string& reason);
    void set_deadline(std::string_view hostlist, Time deadline);
    void set_expiration(Time expiration);

    Time next_deadline() const;
    void tick();
    /// Whether a reload would undo a change of nodes, or renumber what is known here.
    bool depends_on_cluster() const { return offer_ || has_changed_cluster_; }

    std::optional<std::string> obstacle_to(const PendingRequest& pending) override;
    void lacks(Ticket ticket) override;
    void settled(Ticket ticket) override;
    std::string progress(Ticket ticket) const override;
    void idle(LocationId host) override;

private:
    struct Waiter {
        std::set<AskId> asks; ///< those whose nodes it had in the last review
        Hosts delivered;      ///< the nodes that have come for it since
        int in_vain = 0;      ///< how often those were of no use to it
        bool has_waited_for_room = false;
    };
    /// An ask that the parent would decline again.
    struct Declined {
        Ask ask;
        std::string why;
        double pause = 0;
        Time until = 0;
    };

    BorrowedNodes::HostSet review();
    void review_waiter(Review& review, const PendingRequest& pending, Waiter& waiter);
    void withdraw_unwanted(const Review& review);
    void send(const NewAsk& asked);
    bool is_worth_waiting_for_more(const Ask& ask) const;
    void announce_long_wait();
    void learn_from(const OpenAsk& open, const Cluster& nodes, Time deadline);
    bool depends_on_growth(const PendingRequest& pending) const;
    template <class Why>
    void refuse_dependents(const std::vector<Ticket>& tickets, Why why);
    void refuse_hopeless(const std::vector<Ticket>& tickets, const std::string& why);
    void refuse_those_ruled_out(const std::string& lesson);
    void give_back(const Hosts& hosts, const std::string& reason);
    std::string remove(const Hosts& hosts, const std::string& reason);
    Hosts hosts_in(std::string_view hostlist) const;
    OpenAsk& open_ask(AskId id);
    Time until_of(const PendingRequest& pending) const;
    template <class Change>
    void change_cluster(Change change);
    void forget_stale_offers();
    void review_soon();
    Time now() const { return scheduler_.now(); }
    const Cluster& cluster() const { return scheduler_.ledger().cluster(); }

    Scheduler& scheduler_;
    Listener& listener_;
    allot_parent_t parent_{};
    ParentLimits limits_;
    std::optional<Cluster> offer_;
    // These are made when they are needed. The second has the borrowed nodes as they are offered.
    std::optional<OfferedCluster> offered_;
    std::optional<OfferedCluster> offered_anew_;
    std::shared_ptr<const Cluster> offered_beside_; ///< what those two were made from
    std::unordered_map<Ticket, Waiter> waiters_;
    OpenAsks open_;
    std::vector<Declined> declined_;
    BorrowedNodes borrowed_;
    ElasticRanges ranges_;
    Pace pace_;
    std::string announced_;
    AskId last_ask_ = 0;
    Time last_arrival_ = -never;
    Time held_back_since_ = never; ///< an ask has waited for more waiters to come
    Time last_review_ = -never;
    Time next_review_ = never;
    bool has_changed_cluster_ = false;
    bool is_changing_cluster_ = false;
};

} // namespace allot::plugin
