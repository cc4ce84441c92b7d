#include "plugin/schedule/waiters.hpp"

#include <fmt/core.h>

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

std::string line_of(const PendingRequest& pending) {
    const AllocRequest& request = pending.request;
    if (pending.directive() != Directive::create || request.immediate || !request.jobspec)
        return fmt::format("#{}", pending.ticket);
    return fmt::format("{} {} {} {}", pending.payer, request.duration, to_json(*request.jobspec),
                       request.queue);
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

void Waiters::add(PendingRequest pending) {
    const Ticket ticket = pending.ticket;
    const Lines::iterator line = lines_.try_emplace(line_of(pending)).first;
    if (line->second.empty())
        fronts_.insert(ticket);
    line->second.insert(ticket);
    all_.insert(ticket);
    if (pending.deadline() != never)
        deadlines_.emplace(pending.deadline(), ticket);
    by_number_.emplace(pending.number, ticket);
    if (!pending.request.request_id.empty())
        by_name_.emplace(pending.request.request_id, ticket);
    by_namespace_.emplace(pending.who.nspace, ticket);
    ++by_user_[pending.who.uid];
    const std::size_t bytes = weight(pending);
    total_weight_ += bytes;
    entries_.emplace(ticket, Entry{std::move(pending), line, bytes});
}

PendingRequest Waiters::take(Ticket ticket) {
    Entry entry = std::move(entries_.at(ticket));
    entries_.erase(ticket);
    const PendingRequest& pending = entry.pending;
    std::set<Ticket>& line = entry.line->second;
    line.erase(ticket);
    fronts_.erase(ticket);
    if (line.empty())
        lines_.erase(entry.line);
    else
        fronts_.insert(*line.begin());
    all_.erase(ticket);
    deadlines_.erase({pending.deadline(), ticket});
    by_number_.erase({pending.number, ticket});
    by_name_.erase({pending.request.request_id, ticket});
    by_namespace_.erase({pending.who.nspace, ticket});
    --by_user_[pending.who.uid];
    total_weight_ -= entry.weight;
    return std::move(entry.pending);
}

PendingRequest* Waiters::find(Ticket ticket) {
    const auto found = entries_.find(ticket);
    return found == entries_.end() ? nullptr : &found->second.pending;
}

const PendingRequest& Waiters::first_in_line(Ticket ticket) const {
    return at(*entries_.at(ticket).line->second.begin());
}

std::vector<Ticket> Waiters::numbered(Number number) const {
    return tickets_of(by_number_, number);
}

std::vector<Ticket> Waiters::named(const std::string& name) const {
    return tickets_of(by_name_, name);
}

std::vector<Ticket> Waiters::of_namespace(const std::string& nspace) const {
    return tickets_of(by_namespace_, nspace);
}

std::int64_t Waiters::count_of(uid_t uid) const {
    const auto found = by_user_.find(uid);
    return found == by_user_.end() ? 0 : found->second;
}

} // namespace allot::plugin
