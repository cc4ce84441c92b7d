#include "plugin/growth/growth.hpp"

#include "attrs/refusal.hpp"
#include "matcher/graph/join.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::plugin {
namespace {

/// A review costs in proportion to the parent's cluster, so a burst of requests shares one.
constexpr Time least_between_reviews = 0.1;
/// Nothing announces that resources have come free, after which fewer nodes may be enough.
constexpr Time most_between_reviews = 1;
constexpr Time pause_after_decline = 60;
/// A review looks no further than this many different shapes that it cannot place.
constexpr std::size_t max_misses = 16;

std::string hostlist_of(const Cluster& cluster, const Hosts& hosts) {
    std::vector<std::string_view> names;
    names.reserve(hosts.size());
    for (const LocationId host : hosts)
        names.emplace_back(cluster.location(host).name);
    return fold_hostlist(names);
}

std::string nodes_counted(std::size_t count) {
    return counted(static_cast<std::int64_t>(count), "node");
}

} // namespace

void Growth::set_parent(const allot_parent_t& parent, Cluster offer) {
    if (offer_)
        throw InputError("the instance has a parent already");
    if (!parent.request || !parent.withdraw || !parent.give_back)
        throw InputError("a parent needs all three of its callbacks");
    if (!(parent.linger >= 0))
        throw InputError("linger must not be negative");
    offered_.emplace(cluster(), offer);
    offer_ = std::move(offer);
    parent_ = parent;
    scheduler_.queue().set_parent(this);
}

void Growth::report(RequestId request, std::string text) {
    open_request(request).progress = without_controls(std::move(text));
}

void Growth::join(RequestId request, const Cluster& nodes, Time deadline) {
    open_request(request);
    const auto grown = std::make_shared<const Cluster>(with_hosts(cluster(), nodes, nodes.hosts()));
    Hosts hosts;
    hosts.reserve(nodes.hosts().size());
    for (const LocationId node : nodes.hosts())
        hosts.push_back(grown->find_host(nodes.location(node).name).value());
    requests_.erase(request);
    for (const LocationId host : hosts) {
        joined_[host].deadline = deadline;
        idle(host);
    }
    next_return_ = std::min(next_return_, deadline);
    listener_.log(Severity::info, fmt::format("{} joined", hostlist_of(*grown, hosts)));
    note_change_of_cluster();
    scheduler_.join(grown);
}

void Growth::decline(RequestId request, const std::string& reason) {
    const std::string why =
        fmt::format("cannot get {} more: {}", nodes_counted(open_request(request).count),
                    without_controls(reason));
    listener_.log(Severity::warning, why);
    requests_.erase(request);
    review_soon();

    Matcher matcher(scheduler_.ledger().shared_cluster());
    std::vector<Ticket> hopeless;
    for (auto& [ticket, waiter] : waiters_) {
        if (waiter.requests.erase(request) == 0)
            continue;
        waiter.not_before = scheduler_.now() + pause_after_decline;
        const Verdict verdict = matcher.match_empty(waiter.jobspec).verdict;
        if (verdict == Verdict::impossible || verdict == Verdict::invalid)
            hopeless.push_back(ticket);
    }
    for (const Ticket ticket : hopeless)
        if (waiters_.contains(ticket))
            scheduler_.refuse_waiting(ticket, PMIX_ERR_OUT_OF_RESOURCE, why);
}

void Growth::leave(std::string_view hostlist, const std::string& reason) {
    std::set<LocationId> hosts;
    for (const std::string& name : expand_hostlist(hostlist))
        if (const std::optional<LocationId> host = cluster().resolve_host(name))
            hosts.insert(*host);
    if (hosts.empty())
        return;
    const std::string why = without_controls(reason);
    const std::string names = remove({hosts.begin(), hosts.end()}, why);
    if (!why.empty())
        listener_.log(Severity::warning, fmt::format("{} left: {}", names, why));
}

Time Growth::next_deadline() const {
    return std::min(next_review_, next_return_);
}

void Growth::tick() {
    const Time now = scheduler_.now();
    if (now < next_deadline())
        return;
    last_review_ = now;
    next_review_ = never;
    const std::set<LocationId> needed = review();
    if (now >= next_return_)
        give_back_due(needed);
    if (!waiters_.empty() && joined_.size() < parent_.max_nodes)
        next_review_ = std::min(next_review_, now + most_between_reviews);
}

bool Growth::can_supply(const Jobspec& jobspec) {
    Hosts joined;
    joined.reserve(joined_.size());
    for (const auto& [host, node] : joined_)
        joined.push_back(host);
    return offered().empty_trial(joined).fewest(jobspec, parent_.max_nodes).has_value();
}

void Growth::lacks(Ticket ticket, const Jobspec& jobspec) {
    waiters_[ticket].jobspec = jobspec;
    if (joined_.size() < parent_.max_nodes)
        review_soon();
}

void Growth::settled(Ticket ticket) {
    if (waiters_.erase(ticket) != 0 && !requests_.empty())
        review_soon();
}

std::string Growth::progress(Ticket ticket) const {
    std::vector<std::string> lines;
    if (const auto waiter = waiters_.find(ticket); waiter != waiters_.end())
        for (const RequestId id : waiter->second.requests)
            if (const auto found = requests_.find(id); found != requests_.end())
                lines.push_back(fmt::format("growing by {}: {}", nodes_counted(found->second.count),
                                            found->second.progress));
    return fmt::to_string(fmt::join(lines, "; "));
}

void Growth::idle(LocationId host) {
    if (const auto node = joined_.find(host); node != joined_.end()) {
        node->second.linger_until = scheduler_.now() + parent_.linger;
        next_return_ = std::min(next_return_, node->second.linger_until);
    }
}

/// Returns the locations that the waiters will use.
std::set<LocationId> Growth::review() {
    if (waiters_.empty() && requests_.empty())
        return {};
    Review review{offered().trial(scheduler_.ledger().occupancy())};
    for (const auto& [id, asked] : requests_)
        for (const LocationId host :
             review.trial.assume({asked.count, offered().hosts_named(asked.candidates)}))
            review.stand_ins.emplace(host, id);

    std::vector<const Jobspec*> misses;
    for (auto& [ticket, waiter] : waiters_) {
        waiter.requests.clear();
        const auto is_same = [&jobspec = waiter.jobspec](auto* other) { return *other == jobspec; };
        if (misses.size() < max_misses && std::ranges::none_of(misses, is_same) &&
            !place(waiter, review) && waiter.not_before <= scheduler_.now())
            misses.push_back(&waiter.jobspec);
    }
    withdraw_unused(review);
    return std::move(review.used);
}

bool Growth::place(Waiter& waiter, Review& review) {
    std::optional<Hosts> hosts = review.trial.place(waiter.jobspec);
    if (!hosts && waiter.not_before <= scheduler_.now())
        if (const auto needs = review.trial.fewest(waiter.jobspec, room())) {
            for (const Need& need : *needs)
                request(need, review);
            hosts = review.trial.place(waiter.jobspec);
        }
    for (const LocationId host : hosts.value_or(Hosts{})) {
        review.used.insert(host);
        if (const auto stand_in = review.stand_ins.find(host); stand_in != review.stand_ins.end())
            waiter.requests.insert(stand_in->second);
    }
    return hosts.has_value();
}

void Growth::request(const Need& need, Review& review) {
    const RequestId id = ++last_request_;
    for (const LocationId host : review.trial.assume(need))
        review.stand_ins.emplace(host, id);
    const NodeRequest& asked = requests_[id] = {need.count, offered().names_of(need.candidates),
                                                "the parent has been asked"};
    const std::string candidates = fold_hostlist(asked.candidates);
    listener_.log(Severity::info, fmt::format("asking the parent for {} among {}",
                                              nodes_counted(need.count), printable(candidates)));
    parent_.request(parent_.context, id, need.count, candidates.c_str());
}

/// A request keeps its place in the parent's queue while most of its nodes are still wanted.
/// Otherwise the next review asks for fewer.
void Growth::withdraw_unused(const Review& review) {
    std::map<RequestId, std::size_t> wanted;
    for (const auto& [host, id] : review.stand_ins)
        wanted[id] += review.used.count(host);
    std::vector<RequestId> unused;
    for (const auto& [id, asked] : requests_)
        if (2 * wanted[id] <= asked.count)
            unused.push_back(id);
    for (const RequestId id : unused) {
        listener_.log(Severity::info, fmt::format("withdrawing the request for {}",
                                                  nodes_counted(requests_[id].count)));
        requests_.erase(id);
        parent_.withdraw(parent_.context, id);
        review_soon();
    }
}

/// An idle node stays while a waiter needs it together with nodes that are still to come.
void Growth::give_back_due(const std::set<LocationId>& needed) {
    const Time now = scheduler_.now();
    Hosts unused;
    Hosts expired;
    next_return_ = never;
    for (auto& [host, node] : joined_) {
        if (node.linger_until <= now && !scheduler_.ledger().calendar().is_idle(host))
            node.linger_until = never;
        else if (node.linger_until <= now && needed.contains(host))
            node.linger_until = now + most_between_reviews;

        if (node.deadline <= now)
            expired.push_back(host);
        else if (node.linger_until <= now)
            unused.push_back(host);
        else
            next_return_ = std::min({next_return_, node.deadline, node.linger_until});
    }
    give_back(unused, "idle");
    give_back(expired, "the parent's time limit is reached");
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
    std::string names = hostlist_of(cluster(), hosts);
    const auto shrunk = std::make_shared<const Cluster>(without_hosts(cluster(), hosts));
    for (const LocationId host : hosts)
        joined_.erase(host);
    note_change_of_cluster();
    scheduler_.leave(shrunk, hosts, reason);
    return names;
}

Growth::NodeRequest& Growth::open_request(RequestId id) {
    const auto found = requests_.find(id);
    if (found == requests_.end())
        throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("request {} to the parent is not open", id));
    return found->second;
}

void Growth::note_change_of_cluster() {
    has_changed_cluster_ = true;
    offered_.reset();
    review_soon();
}

void Growth::review_soon() {
    next_review_ = std::min(next_review_, last_review_ + least_between_reviews);
}

std::size_t Growth::room() const {
    std::size_t taken = joined_.size();
    for (const auto& [id, asked] : requests_)
        taken += asked.count;
    return parent_.max_nodes - std::min(taken, parent_.max_nodes);
}

OfferedCluster& Growth::offered() {
    return offered_ ? *offered_ : offered_.emplace(cluster(), offer_.value());
}

} // namespace allot::plugin
