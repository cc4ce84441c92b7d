#pragma once

#include "plugin/growth/asks.hpp"
#include "plugin/growth/supply.hpp"

#include <unordered_map>

namespace allot::plugin {

/// Follows the waiters that lack nodes. It holds a Review whenever one is due, and asks, withdraws
/// and refuses as that advises.
class Reviewer {
public:
    Reviewer(Scheduler& scheduler, BorrowedNodes& borrowed, ParentSupply& supply, Asks& asks,
             ElasticRanges& ranges, Pace& pace)
        : scheduler_(scheduler), borrowed_(borrowed), supply_(supply), asks_(asks), ranges_(ranges),
          pace_(pace) {}

    void add(Ticket ticket);
    void remove(Ticket ticket);
    bool has_waiters() const { return !waiters_.empty(); }
    std::string progress(Ticket ticket) const;

    void note_delivery(AskId id, const Hosts& hosts);
    /// Refuses the ask's waiters, unless the cluster can serve them as it is.
    void note_decline(AskId id, const std::string& why);
    /// The supply has changed. `lesson` says how, if it is not the limits that have.
    void refuse_those_ruled_out(const std::string& lesson);

    Time next_deadline() const;
    void review_soon();
    /// Returns the locations that the waiters will use.
    BorrowedNodes::HostSet review();

private:
    struct Waiter {
        std::set<AskId> asks; ///< those whose nodes it had in the last review
        Hosts delivered;      ///< the nodes that have come for it since
        int in_vain = 0;      ///< how often those were of no use to it
        bool has_waited_for_room = false;
    };

    void review_waiter(Review& review, const PendingRequest& pending, Waiter& waiter);
    void send_unless_more_may_come(const std::vector<NewAsk>& asks);
    bool is_worth_waiting_for_more(const Ask& ask) const;
    void send(const NewAsk& asked);
    void refuse_hopeless(const std::vector<Ticket>& tickets, const std::string& why);
    Time now() const { return scheduler_.now(); }

    Scheduler& scheduler_;
    BorrowedNodes& borrowed_;
    ParentSupply& supply_;
    Asks& asks_;
    ElasticRanges& ranges_;
    Pace& pace_;
    std::unordered_map<Ticket, Waiter> waiters_;
    Time last_arrival_ = -never;
    Time held_back_since_ = never; ///< an ask has waited for more waiters to come
    Time last_review_ = -never;
    Time next_review_ = never;
};

} // namespace allot::plugin
