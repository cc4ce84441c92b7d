#include "plugin/query/status.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

std::string why_it_waits(Scheduler& scheduler, Ticket ticket) {
    std::string text = scheduler.waiters().first_in_line(ticket).reason;
    const std::map<Ticket, Time> starts = scheduler.forecast(ticket);
    if (const auto start = starts.find(ticket); start != starts.end())
        text += "; estimated start in " + format_duration(start->second - scheduler.now());
    return text;
}

std::string status_of(Scheduler& scheduler, const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    if (terms.expired)
        return fmt::format("expired: allocation {} reached its time limit, and is taken back in {}",
                           terms.number, format_duration(terms.free_at - scheduler.now()));
    const Holding& holding = allocation.holding;
    std::string text = fmt::format("granted: allocation {} has {}", terms.number,
                                   size_of(scheduler.ledger().cluster(), holding.holds()).text());
    if (terms.end != never)
        text += " for another " + format_duration(terms.end - scheduler.now());
    if (!holding.loans().empty())
        text += "; it has lent more";
    if (!allocation.vanished.empty())
        text += "; the cluster no longer has its " + describe(allocation.vanished);
    if (const std::vector<Ticket> more = scheduler.waiters().numbered(terms.number); !more.empty())
        text += "; it waits for more: " + why_it_waits(scheduler, more.front());
    return text;
}

} // namespace

std::string status_by_number(Scheduler& scheduler, Number number) {
    if (const Allocation* allocation = scheduler.ledger().find(number))
        return status_of(scheduler, *allocation);
    if (const std::vector<Ticket> tickets = scheduler.waiters().numbered(number); !tickets.empty())
        return "pending: " + why_it_waits(scheduler, tickets.front());
    if (const History::Entry* entry = scheduler.history().find(number))
        return entry->status;
    throw Refusal(PMIX_ERR_NOT_FOUND, fmt::format("there is no allocation {}", number));
}

std::string status_by_name(Scheduler& scheduler, const std::string& name,
                           const std::string& nspace) {
    std::vector<Ticket> tickets = scheduler.waiters().named(name);
    std::erase_if(tickets, [&](Ticket ticket) {
        return !nspace.empty() && scheduler.waiters().at(ticket).who.nspace != nspace;
    });
    if (!tickets.empty())
        return "pending: " + why_it_waits(scheduler, tickets.back());
    if (const History::Entry* entry = scheduler.history().find(name, nspace))
        return entry->changed != 0 ? status_by_number(scheduler, entry->changed) : entry->status;
    if (const Allocation* allocation = find_by_name(scheduler.ledger(), name, nspace))
        return status_of(scheduler, *allocation);
    throw Refusal(PMIX_ERR_NOT_FOUND, "there is no request " + quote(name));
}

const Allocation* find_by_name(const Ledger& ledger, const std::string& name,
                               const std::string& nspace) {
    const auto& all = ledger.allocations();
    const auto found = std::find_if(all.rbegin(), all.rend(), [&](const auto& entry) {
        const Terms& terms = entry.second.terms;
        return terms.name == name && (nspace.empty() || terms.owner.nspace == nspace);
    });
    return found == all.rend() ? nullptr : &found->second;
}

} // namespace allot::plugin
