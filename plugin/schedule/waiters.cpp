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

std::string line_of(const Claim& claim) {
    const AllocRequest& request = claim.request;
    if (claim.directive() != Directive::create || request.immediate || !request.jobspec)
        return fmt::format("#{}", claim.ticket);
    return fmt::format("{} {} {} {}", claim.payer, request.duration, to_json(*request.jobspec),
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

std::size_t Waiters::weight(const Claim& claim) {
    const Jobspec* jobspec = claim.jobspec();
    return sizeof(Entry) + weight_of(claim.request.named_nodes) +
           weight_of(claim.request.part.nodes) +
           (jobspec ? weight_of(jobspec->resources) + weight_of(jobspec->constraints) : 0);
}

void Waiters::add(Claim claim) {
    const Ticket ticket = claim.ticket;
    const Lines::iterator line = lines_.try_emplace(line_of(claim)).first;
    if (line->second.empty())
        fronts_.insert(ticket);
    line->second.insert(ticket);
    all_.insert(ticket);
    if (claim.deadline() != never)
        deadlines_.emplace(claim.deadline(), ticket);
    by_number_.emplace(claim.number, ticket);
    if (!claim.request.request_id.empty())
        by_name_.emplace(claim.request.request_id, ticket);
    by_namespace_.emplace(claim.who.nspace, ticket);
    ++by_user_[claim.who.uid];
    const std::size_t bytes = weight(claim);
    total_weight_ += bytes;
    entries_.emplace(ticket, Entry{std::move(claim), line, bytes});
}

Claim Waiters::take(Ticket ticket) {
    Entry entry = std::move(entries_.at(ticket));
    entries_.erase(ticket);
    const Claim& claim = entry.claim;
    std::set<Ticket>& line = entry.line->second;
    line.erase(ticket);
    fronts_.erase(ticket);
    if (line.empty())
        lines_.erase(entry.line);
    else
        fronts_.insert(*line.begin());
    all_.erase(ticket);
    deadlines_.erase({claim.deadline(), ticket});
    by_number_.erase({claim.number, ticket});
    by_name_.erase({claim.request.request_id, ticket});
    by_namespace_.erase({claim.who.nspace, ticket});
    --by_user_[claim.who.uid];
    total_weight_ -= entry.weight;
    return std::move(entry.claim);
}

Claim* Waiters::find(Ticket ticket) {
    const auto found = entries_.find(ticket);
    return found == entries_.end() ? nullptr : &found->second.claim;
}

const Claim& Waiters::first_in_line(Ticket ticket) const {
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
