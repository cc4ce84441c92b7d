#include "plugin/queue/wait_index.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

namespace allot::plugin {
namespace {

void add_to_hash(std::size_t& hash, const Constraint& constraint) {
    boost::hash_range(hash, constraint.values.begin(), constraint.values.end());
    for (const Constraint& operand : constraint.operands)
        add_to_hash(hash, operand);
}

void add_to_hash(std::size_t& hash, const std::vector<Request>& requests) {
    for (const Request& request : requests) {
        boost::hash_combine(hash, request.type);
        boost::hash_combine(hash, request.count.min);
        boost::hash_combine(hash, request.label);
        for (const IdSet::Range& range : request.ids.ranges())
            boost::hash_combine(hash, range.first);
        add_to_hash(hash, request.constraints);
        add_to_hash(hash, request.with);
    }
}

bool stands_alone(const PendingRequest& pending) {
    return pending.directive() != Directive::create || pending.request.immediate ||
           pending.is_advance() || !pending.request.after.empty() ||
           pending.reason.cause == WaitCause::cluster;
}

std::size_t hash_of(const PendingRequest& pending) {
    if (stands_alone(pending))
        return pending.ticket;
    std::size_t hash = pending.payer;
    boost::hash_combine(hash, pending.duration);
    boost::hash_combine(hash, pending.priority);
    add_to_hash(hash, pending.request.jobspec->resources);
    add_to_hash(hash, pending.request.jobspec->constraints);
    return hash;
}

bool ask_the_same(const PendingRequest& a, const PendingRequest& b) {
    return !stands_alone(a) && !stands_alone(b) && a.payer == b.payer && a.queue == b.queue &&
           a.duration == b.duration && a.priority == b.priority &&
           a.request.jobspec == b.request.jobspec;
}

WaitIndex::Least least_of(const PendingRequest& pending) {
    WaitIndex::Least least{.is_ordinary = pending.standing == Standing::ordinary};
    // An extension may take what is kept from others, so nothing rules it out.
    if (pending.directive() != Directive::create)
        return least;
    least.demand = pending.demand;
    least.duration = pending.duration > 0 ? pending.duration : never;
    // A change anywhere may move the reservation that is in its way.
    if (pending.reason.cause != WaitCause::resources)
        least.demand.locations.set();
    return least;
}

} // namespace

WaitIndex::Least WaitIndex::Least::operator+(const Least& other) const {
    return {{demand.total.least(other.demand.total),
             demand.on_one_host.least(other.demand.on_one_host),
             std::min(demand.gpu_share, other.demand.gpu_share),
             demand.locations | other.demand.locations},
            std::min(duration, other.duration),
            is_ordinary || other.is_ordinary};
}

void WaitIndex::insert(PendingRequest& pending) {
    const std::size_t hash = hash_of(pending);
    auto [entry, end] = lines_.equal_range(hash);
    while (entry != end && !ask_the_same(*entry->second.members.begin()->second, pending))
        ++entry;
    Line& line = (entry == end ? lines_.emplace(hash, Line{hash}) : entry)->second;
    line_of_[pending.ticket] = &line;
    if (!line.members.empty() && line.members.begin()->first < pending.place) {
        line.members.emplace(pending.place, &pending);
        return;
    }
    if (!line.members.empty())
        hide_front(line);
    line.members.emplace(pending.place, &pending);
    show_front(line);
}

void WaitIndex::erase(const PendingRequest& pending) {
    Line& line = *line_of_.extract(pending.ticket).mapped();
    const bool is_front = line.members.begin()->second == &pending;
    if (is_front)
        hide_front(line);
    line.members.erase(pending.place);
    if (line.members.empty()) {
        auto entry = lines_.find(line.hash);
        while (&entry->second != &line)
            ++entry;
        lines_.erase(entry);
    } else if (is_front) {
        show_front(line);
    }
}

void WaitIndex::update(const PendingRequest& pending) {
    if (const auto found = line_of_.find(pending.ticket);
        found != line_of_.end() && found->second->members.begin()->second == &pending)
        show_front(*found->second);
}

void WaitIndex::show_front(const Line& line) {
    PendingRequest& front = *line.members.begin()->second;
    if (front.standing != Standing::ordinary && front.standing != Standing::backfill_only)
        return hide_front(line);
    Fronts& fronts = fronts_[QueueKey::of(front)];
    fronts.tree.set(front.place, least_of(front));
    fronts.by_arrival[front.place.arrival] = &front;
}

void WaitIndex::hide_front(const Line& line) {
    const PendingRequest& front = *line.members.begin()->second;
    const auto fronts = fronts_.find(QueueKey::of(front));
    if (fronts == fronts_.end())
        return;
    fronts->second.tree.erase(front.place);
    fronts->second.by_arrival.erase(front.place.arrival);
    if (fronts->second.tree.empty())
        fronts_.erase(fronts);
}

const PendingRequest& WaitIndex::first_in_line(const PendingRequest& pending) const {
    const auto found = line_of_.find(pending.ticket);
    return found == line_of_.end() ? pending : *found->second->members.begin()->second;
}

std::vector<QueueKey> WaitIndex::queues() const {
    std::vector<QueueKey> keys;
    keys.reserve(fronts_.size());
    for (const auto& [key, fronts] : fronts_)
        keys.push_back(key);
    return keys;
}

PendingRequest* WaitIndex::first_after(const QueueKey& queue, const QueuePlace& after,
                                       const std::function<bool(const Least&)>& may_fit) const {
    const Fronts& fronts = fronts_.at(queue);
    const std::optional<QueuePlace> place = fronts.tree.first_after(after, std::cref(may_fit));
    return place ? fronts.by_arrival.at(place->arrival) : nullptr;
}

PendingRequest* WaitIndex::first_ordinary(const QueueKey& queue) const {
    return first_after(queue, before_all, &Least::is_ordinary);
}

} // namespace allot::plugin
