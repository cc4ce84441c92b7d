#include "plugin/query/status.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::plugin {
namespace {

std::string why_it_waits(Scheduler& scheduler, Ticket ticket) {
    WaitStatus& waits = scheduler.wait_status();
    const Time start = waits.start_of(ticket);
    std::string text = waits.describe_wait(ticket, waits.reason_of(ticket));
    if (start != never)
        text += "; estimated start in " + format_duration(start - scheduler.now());
    return text;
}

RequestStatus status_of_waiter(Scheduler& scheduler, Ticket ticket) {
    std::string text = "pending: " + why_it_waits(scheduler, ticket);
    const PendingRequest& waiter = scheduler.waiters().at(ticket);
    return {waiter.number, "pending", name_of(waiter.reason.cause), std::move(text)};
}

RequestStatus status_of(Scheduler& scheduler, const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    if (terms.expired)
        return {terms.number, "expired", terms.preempted ? "preempted" : "",
                fmt::format("expired: allocation {} {}, and is taken back {}", terms.number,
                            why_expired(terms),
                            allocation.awaits_steps
                                ? "as soon as its ranks have ended"
                                : "in " + format_duration(terms.free_at - scheduler.now()))};
    const Holding& holding = allocation.holding;
    std::string text =
        fmt::format("granted: allocation {} has {}", terms.number, holding.held_size().text());
    if (terms.end != never)
        text += " for another " + format_duration(terms.end - scheduler.now());
    if (holding.lends())
        text += "; it has lent more";
    if (allocation.awaits_steps)
        text += "; it ends as soon as its ranks have";
    if (const std::string lacking = allocation.shortfall(scheduler.ledger().cluster());
        !lacking.empty())
        text += "; the cluster no longer has its " + lacking;
    if (const std::vector<Ticket> more = scheduler.waiters().numbered(terms.number); !more.empty())
        text += "; it waits for more: " + why_it_waits(scheduler, more.front());
    return {terms.number, "granted", "", std::move(text)};
}

RequestStatus status_of(const History::Entry& entry) {
    // In the order of History::Fate.
    constexpr std::array states{"granted", "released", "expired", "refused", "refused", "refused"};
    constexpr std::array causes{"", "", "", "", "undecided", "too-late"};
    const auto fate = static_cast<std::size_t>(entry.fate);
    RequestStatus status{entry.number, states[fate], causes[fate], entry.status, entry.refusal};
    // After a restart, only the words are left.
    if (status.state == "refused" && status.refusal.parts.empty()) {
        std::string_view reason = entry.status;
        take_until(reason, ':');
        status.refusal = std::string{trim(reason)};
    }
    return status;
}

} // namespace

RequestStatus status_by_number(Scheduler& scheduler, Number number) {
    if (const Allocation* allocation = scheduler.ledger().find(number))
        return status_of(scheduler, *allocation);
    if (const std::vector<Ticket> tickets = scheduler.waiters().numbered(number); !tickets.empty())
        return status_of_waiter(scheduler, tickets.front());
    if (const History::Entry* entry = scheduler.history().find(number))
        return status_of(*entry);
    throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("there is no allocation {}", number));
}

RequestStatus status_by_name(Scheduler& scheduler, const std::string& name,
                             const std::string& nspace) {
    std::vector<Ticket> tickets = scheduler.waiters().named(name);
    std::erase_if(tickets, [&](Ticket ticket) {
        return !nspace.empty() && scheduler.waiters().at(ticket).who.nspace != nspace;
    });
    if (!tickets.empty())
        return status_of_waiter(scheduler, tickets.back());
    if (const History::Entry* entry = scheduler.history().find(name, nspace))
        return entry->changed != 0 ? status_by_number(scheduler, entry->changed)
                                   : status_of(*entry);
    if (const Allocation* allocation = find_by_name(scheduler.ledger(), name, nspace))
        return status_of(scheduler, *allocation);
    throw Refusal(PMIX_ERR_NOT_FOUND, "there is no request " + quote(name));
}

const Allocation* find_by_name(const Ledger& ledger, const std::string& name,
                               const std::string& nspace) {
    const std::vector<const Allocation*> named = ledger.named(name);
    const auto found =
        std::find_if(named.rbegin(), named.rend(), [&](const Allocation* allocation) {
            return nspace.empty() || allocation->terms.owner.nspace == nspace;
        });
    return found == named.rend() ? nullptr : *found;
}

} // namespace allot::plugin
