#pragma once

#include "plugin/growth/ask.hpp"
#include "plugin/growth/trial.hpp"
#include "plugin/ledger/ledger.hpp"

#include <map>

namespace allot::plugin {

/// The nodes that have come from the parent, and when each is due to go back.
class BorrowedNodes {
public:
    using HostSet = std::set<LocationId>;

    /// The nodes of one ask.
    struct Group {
        Ask ask;
        Time since = 0;
        Time deadline = never;
        double linger = 0;
        bool is_indivisible = false; ///< they go back all at once, or not at all
        HostSet hosts;
    };
    struct Due {
        Hosts idle;
        Hosts expired;
    };

    explicit BorrowedNodes(const Ledger& ledger) : ledger_(ledger) {}

    const std::map<AskId, Group>& groups() const { return groups_; }
    std::size_t size() const { return nodes_.size(); }
    bool contains(LocationId host) const { return nodes_.contains(host); }
    Hosts hosts() const;

    /// Its nodes count as idle from `idle_since`.
    void add(AskId id, Group group, Time idle_since);
    /// The parent could not take these back without the rest of their group.
    void add_again(AskId id, const Hosts& hosts, Time now);
    /// Passes over a host that is not borrowed, as the next two do.
    void remove(LocationId host);
    void set_deadline(LocationId host, Time deadline);
    /// Its linger starts now, if this `is_news` or it has not started yet.
    void note_idle(LocationId host, Time now, bool is_news);
    /// Just these take no new work, and go back as soon as they are idle.
    void close_only(const HostSet& hosts);

    /// When it leaves whether it is closed or not, if that is before the cluster's end.
    std::optional<Departure> departure_of(LocationId host, Time now) const;
    /// Those that the ledger must learn, since the last call. They count closed nodes as gone.
    Departures take_new_departures(Time now);

    /// Nothing is due, and no departure changes, before this.
    Time next_deadline() const { return next_deadline_; }
    /// An idle node stays while it is `needed` by a waiter that waits for other nodes too.
    Due take_due(Time now, const HostSet& needed);

private:
    struct Node {
        AskId group = 0;
        Time linger_until = never; ///< never, once it has been seen busy
        bool is_closed = false;
        std::optional<Departure> booked;
    };

    bool is_due(LocationId host, Time now, const HostSet& needed);
    void wake_at(Time time) { next_deadline_ = std::min(next_deadline_, time); }

    const Ledger& ledger_;
    std::map<AskId, Group> groups_;
    std::map<LocationId, Node> nodes_;
    Time next_deadline_ = never;
};

} // namespace allot::plugin
