#include "plugin/growth/growth.hpp"

#include "matcher/graph/edit.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::plugin {
namespace {

/// For the holder of an elastic range, however short the linger.
constexpr Time time_to_take_offer = 5;

} // namespace

void Growth::set_parent(const allot_parent_t& parent, Cluster offer) {
    if (supply_.has_offer())
        throw InputError("the instance has a parent already");
    if (!parent.ask || !parent.withdraw || !parent.give_back)
        throw InputError("a parent needs ask, withdraw and give_back");
    if (!(parent.linger >= 0))
        throw InputError("linger must not be negative");
    supply_.set_offer(std::move(offer), parent.max_nodes);
    parent_ = parent;
    set_limits({});
    scheduler_.set_node_provider(*this);
}

void Growth::set_limits(ParentLimits limits) {
    if (!supply_.has_offer())
        throw InputError("the instance has no parent");
    if (supply_.set_limits(std::move(limits)))
        reviewer_.refuse_those_ruled_out("");
}

void Growth::report(AskId id, std::string text) {
    asks_.at(id).progress = without_controls(std::move(text));
}

void Growth::join(AskId id, const Cluster& nodes, Time deadline) {
    const bool is_again = borrowed_.groups().contains(id);
    const OpenAsk open = is_again ? OpenAsk{} : asks_.at(id);
    const auto grown = std::make_shared<const Cluster>(with_hosts(cluster(), nodes, nodes.hosts()));
    Hosts hosts;
    hosts.reserve(nodes.hosts().size());
    for (const LocationId node : nodes.hosts())
        hosts.push_back(grown->find_host(nodes.location(node).name).value());

    if (is_again) {
        borrowed_.add_again(id, hosts, now());
    } else {
        const Time idle_since = now() + (ranges_.has_asked(id) ? time_to_take_offer : 0);
        asks_.close(id, true);
        const double linger = parent_.adapts_linger != 0
                                  ? std::min(pace_.linger_after(now() - open.since), parent_.linger)
                                  : parent_.linger;
        borrowed_.add(id, {open.ask, now(), deadline, linger, false, {hosts.begin(), hosts.end()}},
                      idle_since);
        reviewer_.note_delivery(id, hosts);
    }
    listener_.log(Severity::info,
                  grown->hostlist_of(hosts) +
                      (is_again ? " cannot go back without the rest, and stay" : " joined"));
    note_cluster_change();
    scheduler_.cluster_changes().join(grown, borrowed_.take_new_departures(now()));
    if (is_again)
        return;
    if (const std::string lesson = supply_.learn_from(open.ask, nodes, deadline, now());
        !lesson.empty())
        reviewer_.refuse_those_ruled_out(lesson);
}

void Growth::decline(AskId id, const std::string& reason) {
    const std::optional<std::string> why = asks_.decline(id, reason, supply_.limits(), now());
    reviewer_.review_soon();
    if (why)
        reviewer_.note_decline(id, *why);
}

void Growth::leave(std::string_view hostlist, const std::string& reason) {
    const Hosts hosts = hosts_in(hostlist);
    if (hosts.empty())
        return;
    const std::string why = without_controls(reason);
    const std::string names = remove(hosts, why);
    if (!why.empty())
        listener_.log(Severity::warning, fmt::format("{} left: {}", names, why));
}

void Growth::set_deadline(std::string_view hostlist, Time deadline) {
    for (const LocationId host : hosts_in(hostlist))
        borrowed_.set_deadline(host, deadline);
    scheduler_.cluster_changes().set_departures(borrowed_.take_new_departures(now()));
}

void Growth::set_expiration(Time expiration) {
    if (expiration == scheduler_.ledger().configuration().expiration)
        return;
    listener_.log(Severity::info, expiration == never
                                      ? "the cluster has no time limit any more"
                                      : "the cluster's own time is now up in " +
                                            format_duration(std::max(expiration - now(), 0.0)));
    scheduler_.cluster_changes().set_expiration(expiration);
    scheduler_.cluster_changes().set_departures(borrowed_.take_new_departures(now()));
}

void Growth::tick() {
    if (now() < next_deadline())
        return;
    const BorrowedNodes::HostSet needed = reviewer_.review();
    ranges_.ask_to_leave(borrowed_);
    if (now() >= borrowed_.next_deadline()) {
        const BorrowedNodes::Due due = borrowed_.take_due(now(), needed);
        if (!due.idle.empty() && !reviewer_.has_waiters())
            pace_.note_letting_go(now());
        give_back(due.idle, "idle");
        give_back(due.expired, "the parent's time limit is reached");
    }
    if (const auto departures = borrowed_.take_new_departures(now()); !departures.empty())
        scheduler_.cluster_changes().set_departures(departures);
}

void Growth::give_back(const Hosts& hosts, const std::string& reason) {
    if (hosts.empty())
        return;
    const std::string names = remove(hosts, reason);
    listener_.log(Severity::info, fmt::format("giving back {}: {}", names, reason));
    parent_.give_back(parent_.context, names.c_str());
}

/// Returns their host list.
std::string Growth::remove(const Hosts& hosts, const std::string& reason) {
    std::string names = cluster().hostlist_of(hosts);
    const auto shrunk = std::make_shared<const Cluster>(without_hosts(cluster(), hosts));
    for (const LocationId host : hosts)
        borrowed_.remove(host);
    note_cluster_change();
    scheduler_.cluster_changes().leave(shrunk, hosts, reason);
    return names;
}

void Growth::note_cluster_change() {
    has_changed_cluster_ = true;
    reviewer_.review_soon();
}

Hosts Growth::hosts_in(std::string_view hostlist) const {
    std::set<LocationId> hosts;
    for (const std::string& name : expand_hostlist(hostlist))
        if (const std::optional<LocationId> host = cluster().resolve_host(name))
            hosts.insert(*host);
    return {hosts.begin(), hosts.end()};
}

} // namespace allot::plugin
