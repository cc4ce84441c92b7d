#pragma once

#include "plugin/queue/settings.hpp"
#include "plugin/queue/wait_index.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace allot::plugin {

/// The requests that wait, and the ways to look them up. A waiter stays at one address.
class Waiters {
public:
    /// Throws Refusal if one more would be past a limit.
    void check_room_for(const PendingRequest& pending, const Settings& settings) const;
    PendingRequest& add(PendingRequest pending);
    PendingRequest take(Ticket ticket);
    void set_standing(PendingRequest& pending, Standing standing);
    void set_reason(PendingRequest& pending, WaitReason reason);
    /// Its place gets the key 0. It must have no guarantee, and not be capped.
    void clear_key(PendingRequest& pending);
    /// The allocation that it awaited has ended as it required.
    void drop_awaited(PendingRequest& pending, Number number);
    /// What is saved of the waiter, if anything is, has gone out of date.
    void note_unsaved(const PendingRequest& pending);
    bool has_unsaved() const { return !unsaved_.empty(); }
    std::set<Ticket> take_unsaved() { return std::exchange(unsaved_, {}); }

    PendingRequest* find(Ticket ticket);
    PendingRequest& at(Ticket ticket) { return entries_.at(ticket).pending; }
    const PendingRequest& at(Ticket ticket) const { return entries_.at(ticket).pending; }

    bool contains(Ticket ticket) const { return entries_.contains(ticket); }
    bool empty() const { return entries_.empty(); }
    /// In the order of service.
    const std::map<QueuePlace, Ticket>& all() const { return all_; }
    const WaitIndex& index() const { return index_; }
    /// When each times out, or could no longer end before the cluster does.
    const std::set<std::pair<Time, Ticket>>& deadlines() const { return deadlines_; }
    /// Those that a later request could still get ahead of in the order, and since when they wait.
    const std::set<std::pair<Time, Ticket>>& overtakable() const { return overtakable_; }
    std::vector<Ticket> numbered(Number number) const;
    std::vector<Ticket> named(const std::string& name) const;
    std::vector<Ticket> of_namespace(const std::string& nspace) const;
    std::vector<Ticket> awaiting(Number number) const;
    std::vector<Ticket> capped() const;
    std::vector<Ticket> capped(uid_t payer) const;
    /// The first of those in the order of service, or null.
    const PendingRequest* first_capped(uid_t payer) const;
    const std::set<Ticket>& unavailable() const { return unavailable_; }
    /// Extensions and reacquisitions.
    const std::set<Ticket>& changes() const { return changes_; }

private:
    struct Entry {
        PendingRequest pending;
        std::size_t weight = 0;
        Time deadline = never;
    };

    /// The memory that a request takes, roughly.
    static std::size_t weight(const PendingRequest& pending);
    std::vector<Ticket> by_arrival(std::vector<Ticket> tickets) const;
    std::int64_t count_of(uid_t uid) const;

    std::unordered_map<Ticket, Entry> entries_;
    WaitIndex index_;
    std::map<QueuePlace, Ticket> all_;
    std::set<std::pair<Time, Ticket>> deadlines_;
    std::set<std::pair<Time, Ticket>> overtakable_;
    std::set<std::pair<Number, Ticket>> by_number_;
    std::set<std::pair<std::string, Ticket>> by_name_;
    std::set<std::pair<std::string, Ticket>> by_namespace_;
    std::set<std::pair<Number, Ticket>> by_awaited_;
    std::map<std::pair<uid_t, QueuePlace>, Ticket> capped_;
    std::set<Ticket> unavailable_;
    std::set<Ticket> changes_;
    std::set<Ticket> unsaved_;
    std::map<uid_t, std::int64_t> by_user_;
    std::size_t total_weight_ = 0;
};

} // namespace allot::plugin
