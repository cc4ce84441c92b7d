#pragma once

#include "plugin/schedule/pending_request.hpp"

#include <unordered_map>

namespace allot::plugin {

/// The requests that wait, oldest first. Those that ask for the same thing stand in one *line*: if
/// the first does not fit then none does, so a thousand like jobs cost one match.
class Waiters {
public:
    /// The memory that a request takes, roughly.
    static std::size_t weight(const PendingRequest& pending);

    void add(PendingRequest pending);
    PendingRequest take(Ticket ticket);

    PendingRequest* find(Ticket ticket);
    PendingRequest& at(Ticket ticket) { return entries_.at(ticket).pending; }
    const PendingRequest& at(Ticket ticket) const { return entries_.at(ticket).pending; }
    const PendingRequest& first_in_line(Ticket ticket) const;

    const std::set<Ticket>& all() const { return all_; }
    /// The first of each line.
    const std::set<Ticket>& fronts() const { return fronts_; }
    const std::set<std::pair<Time, Ticket>>& deadlines() const { return deadlines_; }
    std::vector<Ticket> numbered(Number number) const;
    std::vector<Ticket> named(const std::string& name) const;
    std::vector<Ticket> of_namespace(const std::string& nspace) const;
    std::int64_t count_of(uid_t uid) const;
    std::size_t total_weight() const { return total_weight_; }

private:
    using Lines = std::map<std::string, std::set<Ticket>>;
    struct Entry {
        PendingRequest pending;
        Lines::iterator line;
        std::size_t weight = 0;
    };

    std::unordered_map<Ticket, Entry> entries_;
    Lines lines_;
    std::set<Ticket> all_;
    std::set<Ticket> fronts_;
    std::set<std::pair<Time, Ticket>> deadlines_;
    std::set<std::pair<Number, Ticket>> by_number_;
    std::set<std::pair<std::string, Ticket>> by_name_;
    std::set<std::pair<std::string, Ticket>> by_namespace_;
    std::map<uid_t, std::int64_t> by_user_;
    std::size_t total_weight_ = 0;
};

} // namespace allot::plugin
