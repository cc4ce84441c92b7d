#include "plugin/growth/reviewer.hpp"

#include "plugin/growth/refusals.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// A review costs in proportion to the parent's cluster, so a burst of requests shares one.
constexpr Time least_between_reviews = 0.1;
/// Nothing announces that resources have come free, after which fewer nodes may be enough.
constexpr Time most_between_reviews = 1;
/// An ask that cannot be added to later waits until no waiter has come for so long.
constexpr Time end_of_burst = 0.5;
constexpr Time longest_burst = 3;
/// After the first time whole nodes are asked for, and those correct the offer.
constexpr int most_tries_in_vain = 3;

} // namespace

void Reviewer::add(Ticket ticket) {
    waiters_[ticket];
    last_arrival_ = now();
    if (borrowed_.size() < supply_.limits().max_total)
        review_soon();
    next_review_ = std::min(next_review_, now() + most_between_reviews);
}

void Reviewer::remove(Ticket ticket) {
    if (waiters_.erase(ticket) != 0 && !asks_.open().empty())
        review_soon();
}

/// A waiter that no ask is for yet waits behind those that are.
std::string Reviewer::progress(Ticket ticket) const {
    const auto waiter = waiters_.find(ticket);
    return waiter == waiters_.end() ? "" : asks_.progress(waiter->second.asks);
}

void Reviewer::note_delivery(AskId id, const Hosts& hosts) {
    for (auto& [ticket, waiter] : waiters_)
        if (waiter.asks.erase(id) != 0)
            waiter.delivered = hosts;
}

void Reviewer::note_decline(AskId id, const std::string& why) {
    std::vector<Ticket> tickets;
    for (auto& [ticket, waiter] : waiters_)
        if (waiter.asks.erase(id) != 0)
            tickets.push_back(ticket);
    refuse_hopeless(tickets, why);
}

void Reviewer::refuse_hopeless(const std::vector<Ticket>& tickets, const std::string& why) {
    refuse_dependents(scheduler_, borrowed_, tickets,
                      [&](const PendingRequest& /*pending*/) { return std::optional(why); });
}

void Reviewer::refuse_those_ruled_out(const std::string& lesson) {
    review_soon();
    std::vector<Ticket> tickets;
    for (const auto& [place, ticket] : scheduler_.waiters().all())
        tickets.push_back(ticket);
    refuse_dependents(scheduler_, borrowed_, tickets, [&](const PendingRequest& pending) {
        std::optional<std::string> obstacle = supply_.obstacle_to(pending, now());
        if (obstacle)
            obstacle =
                "no nodes can be had that would hold it: " + (lesson.empty() ? *obstacle : lesson);
        return obstacle;
    });
}

Time Reviewer::next_deadline() const {
    const bool has_ranges = supply_.has_offer() && !scheduler_.ledger().elastic().empty();
    return std::min(next_review_, has_ranges ? last_review_ + most_between_reviews : never);
}

void Reviewer::review_soon() {
    next_review_ = std::min(next_review_, last_review_ + least_between_reviews);
}

BorrowedNodes::HostSet Reviewer::review() {
    last_review_ = now();
    next_review_ = never;
    const std::vector<PendingRequest> extensions = ranges_.extensions();
    if (waiters_.empty() && asks_.open().empty() && extensions.empty()) {
        borrowed_.close_only({});
        return {};
    }
    Review review({scheduler_.ledger(), scheduler_.rules(), supply_.offered(), borrowed_,
                   asks_.open(), supply_.limits(), now(), pace_.least_seconds()});
    std::vector<Ticket> given_up;
    for (const auto& [place, ticket] : scheduler_.waiters().all()) {
        const auto waiter = waiters_.find(ticket);
        if (waiter == waiters_.end())
            continue;
        review_waiter(review, scheduler_.waiters().at(ticket), waiter->second);
        if (waiter->second.in_vain == most_tries_in_vain && ++waiter->second.in_vain > 0)
            given_up.push_back(ticket);
    }
    review.replace_outgrown();
    Number enlarged = 0;
    for (const PendingRequest& extension : extensions)
        if (review.enlarge({&extension, scheduler_.rules().free_at(extension, now()),
                            !only_counts(*extension.jobspec())}))
            enlarged = extension.number;
    borrowed_.close_only(review.closed());
    std::vector<NewAsk> asks = review.new_asks();
    for (NewAsk& one : enlarged != 0 ? std::span(asks) : std::span<NewAsk>{})
        one = {one.ask, {}, enlarged};
    BorrowedNodes::HostSet used = review.used();
    if (asks_.withdraw_unwanted(review, now()))
        review_soon();

    // Refusals change the scheduler, so the review is not used from here on.
    send_unless_more_may_come(asks);
    if (!given_up.empty())
        refuse_hopeless(given_up, "the nodes that came for it could not hold it");
    if (asks_.announce_long_wait(now()))
        for (const auto& [ticket, waiter] : waiters_)
            if (!waiter.asks.empty())
                scheduler_.wait_status().tell_watcher(ticket);
    if (!waiters_.empty() || !asks_.open().empty())
        next_review_ = std::min(next_review_, now() + most_between_reviews);
    return used;
}

void Reviewer::review_waiter(Review& review, const PendingRequest& pending, Waiter& waiter) {
    if (pending.request.begin > now())
        return void(next_review_ = std::min(next_review_, pending.request.begin));
    Want want{&pending, scheduler_.rules().free_at(pending, now()),
              waiter.in_vain > 0 || !only_counts(*pending.jobspec())};
    Review::Finding finding = review.place(want);
    waiter.asks = std::move(finding.asks);
    const Hosts delivered = std::exchange(waiter.delivered, {});
    if (finding.fits)
        return;
    if (!delivered.empty() && std::ranges::all_of(delivered, [&](LocationId host) {
            return borrowed_.contains(host) && scheduler_.ledger().calendar().is_idle(host) &&
                   !review.used().contains(host);
        }))
        want.needs_whole_nodes = ++waiter.in_vain > 0;
    if (waiter.in_vain < most_tries_in_vain && review.provide_for(want, waiter.has_waited_for_room))
        waiter.has_waited_for_room = true;
}

void Reviewer::send_unless_more_may_come(const std::vector<NewAsk>& asks) {
    const bool holds_back = std::ranges::any_of(
        asks, [this](const NewAsk& one) { return is_worth_waiting_for_more(one.ask); });
    held_back_since_ = holds_back ? std::min(held_back_since_, now()) : never;
    if (holds_back)
        review_soon();
    else
        std::ranges::for_each(asks, std::bind_front(&Reviewer::send, this));
}

bool Reviewer::is_worth_waiting_for_more(const Ask& ask) const {
    return (ask.is_part() || supply_.limits().max_granted < supply_.limits().max_total) &&
           now() < last_arrival_ + end_of_burst &&
           now() < std::min(held_back_since_, now()) + longest_burst;
}

void Reviewer::send(const NewAsk& asked) {
    const Ask& ask = asked.ask;
    if (const std::optional<std::string> why = asks_.declined_like(ask, now()))
        return refuse_hopeless(asked.tickets, *why);

    const AskId id = asks_.send(asked, supply_.limits(), now());
    for (const Ticket ticket : asked.tickets)
        if (const auto waiter = waiters_.find(ticket); waiter != waiters_.end())
            waiter->second.asks.insert(id);
    for (const auto& [other, group] : borrowed_.groups())
        if (group.ask.seconds > 0 && group.deadline < now() + ask.seconds &&
            now() > (group.since + group.deadline) / 2)
            pace_.note_too_short(group.ask.seconds);
}

} // namespace allot::plugin
