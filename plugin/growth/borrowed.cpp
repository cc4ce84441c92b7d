#include "plugin/growth/borrowed.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// Nothing announces that a waiter no longer needs a node.
constexpr Time between_looks = 1;
/// A node is kept for a reservation that starts this soon. For a later one it is borrowed again.
constexpr Time longest_wait_for_reservation = 60;

/// Nobody knows how long work with no time limit takes. It gets at least half of what can be had.
Time last_open_ended_start(const BorrowedNodes::Group& group) {
    return group.ask.seconds == 0 ? (group.since + group.deadline) / 2 : -never;
}

} // namespace

Hosts BorrowedNodes::hosts() const {
    Hosts all;
    all.reserve(nodes_.size());
    for (const auto& [host, node] : nodes_)
        all.push_back(host);
    return all;
}

void BorrowedNodes::add(AskId id, Group group, Time idle_since) {
    for (const LocationId host : group.hosts)
        nodes_[host] = {id, idle_since + group.linger};
    wake_at(group.since);
    groups_[id] = std::move(group);
}

void BorrowedNodes::add_again(AskId id, const Hosts& hosts, Time now) {
    Group& group = groups_.at(id);
    group.is_indivisible = true;
    for (const LocationId host : hosts) {
        group.hosts.insert(host);
        nodes_[host] = {id, now};
    }
    wake_at(now);
}

void BorrowedNodes::remove(LocationId host) {
    const auto node = nodes_.extract(host);
    if (!node)
        return;
    const auto group = groups_.find(node.mapped().group);
    group->second.hosts.erase(host);
    if (group->second.is_indivisible)
        wake_at(-never); // the rest may only have waited for this one
    if (group->second.hosts.empty())
        groups_.erase(group);
}

void BorrowedNodes::set_deadline(LocationId host, Time deadline) {
    if (const auto node = nodes_.find(host); node != nodes_.end()) {
        groups_.at(node->second.group).deadline = deadline;
        wake_at(-never);
    }
}

void BorrowedNodes::note_idle(LocationId host, Time now, bool is_news) {
    const auto found = nodes_.find(host);
    if (found == nodes_.end())
        return;
    Node& node = found->second;
    if (is_news || node.linger_until == never)
        node.linger_until = now + groups_.at(node.group).linger;
    wake_at(node.is_closed ? now : node.linger_until);
}

void BorrowedNodes::close_only(const HostSet& hosts) {
    for (auto& [host, node] : nodes_)
        if (!std::exchange(node.is_closed, hosts.contains(host)) && node.is_closed)
            wake_at(-never);
}

std::optional<Departure> BorrowedNodes::departure_of(LocationId host, Time now) const {
    const Group& group = groups_.at(nodes_.at(host).group);
    if (group.deadline >= ledger_.configuration().expiration)
        return std::nullopt;
    return Departure{group.deadline, now < last_open_ended_start(group)};
}

Departures BorrowedNodes::take_new_departures(Time now) {
    Departures changes;
    for (auto& [host, node] : nodes_) {
        const auto departure = node.is_closed ? Departure{-never} : departure_of(host, now);
        if (std::exchange(node.booked, departure) != departure)
            changes.emplace_back(host, departure);
        if (departure && departure->admits_open_ended)
            wake_at(last_open_ended_start(groups_.at(node.group)));
    }
    return changes;
}

BorrowedNodes::Due BorrowedNodes::take_due(Time now, const HostSet& needed) {
    Due due;
    next_deadline_ = never;
    for (const auto& [id, group] : groups_) {
        if (group.deadline <= now) {
            due.expired.insert(due.expired.end(), group.hosts.begin(), group.hosts.end());
            continue;
        }
        wake_at(group.deadline);
        Hosts idle;
        std::ranges::copy_if(group.hosts, std::back_inserter(idle),
                             [&](LocationId host) { return is_due(host, now, needed); });
        if (!group.is_indivisible || idle.size() == group.hosts.size())
            due.idle.insert(due.idle.end(), idle.begin(), idle.end());
    }
    return due;
}

bool BorrowedNodes::is_due(LocationId host, Time now, const HostSet& needed) {
    Node& node = nodes_.at(host);
    const Calendar& calendar = ledger_.calendar();
    if (!calendar.is_idle(host)) {
        node.linger_until = never;
        return false;
    }
    if (node.is_closed)
        return true;
    if (node.linger_until <= now &&
        (needed.contains(host) ||
         calendar.first_reservation_on(host) <= now + longest_wait_for_reservation))
        node.linger_until = now + between_looks;
    if (node.linger_until > now)
        wake_at(node.linger_until);
    return node.linger_until <= now;
}

} // namespace allot::plugin
