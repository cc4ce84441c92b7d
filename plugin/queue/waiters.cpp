#include "plugin/queue/waiters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

std::size_t weight_of(const std::vector<std::string>& names) {
    std::size_t bytes = 0;
    for (const std::string& name : names)
        bytes += sizeof(std::string) + name.size();
    return bytes;
}

std::size_t weight_of(const Constraint& constraint) {
    std::size_t bytes = sizeof(Constraint) + weight_of(constraint.values);
    for (const Constraint& operand : constraint.operands)
        bytes += weight_of(operand);
    return bytes;
}

std::size_t weight_of(const std::vector<Request>& requests) {
    std::size_t bytes = 0;
    for (const Request& request : requests)
        bytes += sizeof(Request) + request.label.size() + weight_of(request.constraints) +
                 weight_of(request.with);
    return bytes;
}

template <class Key>
std::vector<Ticket> tickets_of(const std::set<std::pair<Key, Ticket>>& index, const Key& key) {
    std::vector<Ticket> tickets;
    for (auto entry = index.lower_bound({key, 0}); entry != index.end() && entry->first == key;
         ++entry)
        tickets.push_back(entry->second);
    return tickets;
}

} // namespace

std::size_t Waiters::weight(const PendingRequest& pending) {
    const Jobspec* jobspec = pending.jobspec();
    return sizeof(Entry) + weight_of(pending.request.named_nodes) +
           weight_of(pending.request.part.nodes) +
           (jobspec ? weight_of(jobspec->resources) + weight_of(jobspec->constraints) : 0);
}

void Waiters::check_room_for(const PendingRequest& pending, const Settings& settings) const {
    const auto refuse_past = [&](std::int64_t limit, std::string_view who) {
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("it would have to wait, and {} the limit of {} waiting requests",
                                  who, limit));
    };
    if (std::ssize(all_) >= settings.max_waiting)
        refuse_past(settings.max_waiting, "the server has");
    if (const std::int64_t most = settings.user_max_waiting;
        most != 0 && count_of(pending.who.uid) >= most)
        refuse_past(most, fmt::format("user {} has", pending.who.uid));
    if (total_weight_ + weight(pending) > settings.max_waiting_bytes)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("it would have to wait, and waiting requests may take only {}",
                                  format_bytes(settings.max_waiting_bytes)));
}

PendingRequest& Waiters::add(PendingRequest pending) {
    const Ticket ticket = pending.ticket;
    const std::size_t bytes = weight(pending);
    const Time deadline = std::min(pending.timeout_at(), pending.latest_start);
    const Standing standing = std::exchange(pending.standing, Standing::ordinary);
    PendingRequest& added =
        entries_.emplace(ticket, Entry{std::move(pending), bytes, deadline}).first->second.pending;
    all_.emplace(added.place, ticket);
    if (deadline != never)
        deadlines_.emplace(deadline, ticket);
    if (added.place.key != 0)
        overtakable_.emplace(added.since, ticket);
    by_number_.emplace(added.number, ticket);
    if (!added.request.request_id.empty())
        by_name_.emplace(added.request.request_id, ticket);
    by_namespace_.emplace(added.who.nspace, ticket);
    for (const Number number : added.awaited)
        by_awaited_.emplace(number, ticket);
    if (added.directive() != Directive::create)
        changes_.insert(ticket);
    ++by_user_[added.who.uid];
    total_weight_ += bytes;
    index_.insert(added);
    set_standing(added, standing);
    note_unsaved(added);
    return added;
}

PendingRequest Waiters::take(Ticket ticket) {
    auto entry = entries_.extract(ticket);
    PendingRequest& pending = entry.mapped().pending;
    if (pending.standing != Standing::guaranteed)
        index_.erase(pending);
    all_.erase(pending.place);
    deadlines_.erase({entry.mapped().deadline, ticket});
    overtakable_.erase({pending.since, ticket});
    by_number_.erase({pending.number, ticket});
    by_name_.erase({pending.request.request_id, ticket});
    by_namespace_.erase({pending.who.nspace, ticket});
    for (const Number number : pending.awaited)
        by_awaited_.erase({number, ticket});
    capped_.erase({pending.payer, pending.place});
    unsaved_.erase(ticket);
    unavailable_.erase(ticket);
    changes_.erase(ticket);
    --by_user_[pending.who.uid];
    total_weight_ -= entry.mapped().weight;
    return std::move(pending);
}

void Waiters::set_standing(PendingRequest& pending, Standing standing) {
    const Standing before = std::exchange(pending.standing, standing);
    if (before == standing)
        return;
    capped_.erase({pending.payer, pending.place});
    unavailable_.erase(pending.ticket);
    if (standing == Standing::capped)
        capped_.emplace(std::pair(pending.payer, pending.place), pending.ticket);
    if (standing == Standing::unavailable)
        unavailable_.insert(pending.ticket);

    if (standing == Standing::guaranteed)
        index_.erase(pending);
    else if (before == Standing::guaranteed)
        index_.insert(pending);
    else
        index_.update(pending);
}

void Waiters::set_reason(PendingRequest& pending, WaitReason reason) {
    const bool has_new_cause = reason.cause != pending.reason.cause;
    pending.reason = std::move(reason);
    if (has_new_cause)
        index_.update(pending);
}

void Waiters::clear_key(PendingRequest& pending) {
    overtakable_.erase({pending.since, pending.ticket});
    all_.erase(pending.place);
    index_.erase(pending);
    pending.place.key = 0;
    all_.emplace(pending.place, pending.ticket);
    index_.insert(pending);
    note_unsaved(pending);
}

void Waiters::drop_awaited(PendingRequest& pending, Number number) {
    pending.awaited.erase(number);
    by_awaited_.erase({number, pending.ticket});
    note_unsaved(pending);
}

void Waiters::note_unsaved(const PendingRequest& pending) {
    if (pending.is_to_be_saved())
        unsaved_.insert(pending.ticket);
}

PendingRequest* Waiters::find(Ticket ticket) {
    const auto found = entries_.find(ticket);
    return found == entries_.end() ? nullptr : &found->second.pending;
}

/// After a restart, tickets no longer rise with arrival.
std::vector<Ticket> Waiters::by_arrival(std::vector<Ticket> tickets) const {
    std::ranges::sort(tickets, {}, [&](Ticket ticket) { return at(ticket).place.arrival; });
    return tickets;
}

std::vector<Ticket> Waiters::numbered(Number number) const {
    return tickets_of(by_number_, number);
}

std::vector<Ticket> Waiters::named(const std::string& name) const {
    return by_arrival(tickets_of(by_name_, name));
}

std::vector<Ticket> Waiters::of_namespace(const std::string& nspace) const {
    return tickets_of(by_namespace_, nspace);
}

std::vector<Ticket> Waiters::awaiting(Number number) const {
    return by_arrival(tickets_of(by_awaited_, number));
}

std::vector<Ticket> Waiters::capped() const {
    std::vector<Ticket> tickets;
    tickets.reserve(capped_.size());
    for (const auto& [key, ticket] : capped_)
        tickets.push_back(ticket);
    return tickets;
}

std::vector<Ticket> Waiters::capped(uid_t payer) const {
    std::vector<Ticket> tickets;
    for (auto entry = capped_.lower_bound({payer, before_all});
         entry != capped_.end() && entry->first.first == payer; ++entry)
        tickets.push_back(entry->second);
    return tickets;
}

const PendingRequest* Waiters::first_capped(uid_t payer) const {
    const auto first = capped_.lower_bound({payer, before_all});
    return first != capped_.end() && first->first.first == payer ? &at(first->second) : nullptr;
}

std::int64_t Waiters::count_of(uid_t uid) const {
    const auto found = by_user_.find(uid);
    return found == by_user_.end() ? 0 : found->second;
}

} // namespace allot::plugin
