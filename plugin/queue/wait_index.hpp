#pragma once

#include "plugin/calendar/summary_tree.hpp"
#include "plugin/queue/pending_request.hpp"

#include <functional>
#include <map>
#include <unordered_map>

namespace allot::plugin {

/// The waiters of one queue compete for its guarantees. Those with a begin time form a group apart.
struct QueueKey {
    const Queue* queue = nullptr;
    bool is_advance = false;

    static QueueKey of(const PendingRequest& pending) {
        return {pending.queue, pending.is_advance()};
    }
    auto operator<=>(const QueueKey&) const = default;
};

/// The waiters that have no guarantee, in the order of service, so that the next one worth a match
/// is found in logarithmic time.
///
/// Waiters that ask for the same thing stand in one *line*. If its first does not fit then none
/// does, so only the first is ever offered.
class WaitIndex {
public:
    /// The least that any of some waiters asks for.
    struct Least {
        Demand demand;
        double duration = 0; ///< `never` if it has no limit
        bool is_ordinary = false;

        Least operator+(const Least& other) const;
    };

    /// The request must stay where it is, and unchanged in all that it asks, until it is erased.
    void insert(PendingRequest& pending);
    void erase(const PendingRequest& pending);
    /// Its standing or its reason has changed.
    void update(const PendingRequest& pending);

    /// The first of its line, or itself if it is not here.
    const PendingRequest& first_in_line(const PendingRequest& pending) const;
    std::size_t lines() const { return lines_.size(); }
    std::vector<QueueKey> queues() const;

    /// The first waiter after `after` that `may_fit`, which is asked of groups of waiters too.
    PendingRequest* first_after(const QueueKey& queue, const QueuePlace& after,
                                const std::function<bool(const Least&)>& may_fit) const;
    /// The first waiter that could be given a guarantee.
    PendingRequest* first_ordinary(const QueueKey& queue) const;

private:
    struct Line {
        std::size_t hash = 0;
        std::map<QueuePlace, PendingRequest*> members;
    };
    struct Fronts {
        SummaryTree<QueuePlace, Least> tree;
        std::unordered_map<std::uint64_t, PendingRequest*> by_arrival;
    };

    void show_front(const Line& line);
    void hide_front(const Line& line);

    std::unordered_multimap<std::size_t, Line> lines_;
    std::unordered_map<Ticket, Line*> line_of_;
    std::map<QueueKey, Fronts> fronts_;
};

} // namespace allot::plugin
