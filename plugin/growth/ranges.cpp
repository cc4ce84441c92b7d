#include "plugin/growth/ranges.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/words.hpp"

namespace allot::plugin {

std::vector<PendingRequest> ElasticRanges::extensions() {
    const Ledger& ledger = scheduler_.ledger();
    std::erase_if(when_offered_, [&](const auto& entry) {
        return !ledger.elastic().contains(entry.first) ||
               scheduler_.elastic().revision_of(entry.first) != entry.second;
    });
    std::vector<PendingRequest> all;
    for (const Number number : ledger.elastic()) {
        if (when_offered_.contains(number) || !scheduler_.waiters().numbered(number).empty())
            continue;
        std::optional<PendingRequest> extension = scheduler_.elastic().extension_of(number);
        if (!extension)
            continue;
        extension->request.elastic = true;
        try {
            scheduler_.rules().apply(*extension);
            all.push_back(std::move(*extension));
        } catch (const Refusal&) {
            continue; // its time is up
        }
    }
    return all;
}

void ElasticRanges::note_answer(AskId id, bool is_granted) {
    const auto asked = asked_.extract(id);
    if (asked && is_granted && scheduler_.ledger().elastic().contains(asked.mapped()))
        when_offered_[asked.mapped()] = scheduler_.elastic().revision_of(asked.mapped());
}

void ElasticRanges::ask_to_leave(const BorrowedNodes& borrowed) {
    const Ledger& ledger = scheduler_.ledger();
    std::erase_if(leaving_, [&](AskId id) { return !borrowed.groups().contains(id); });
    for (const auto& [id, group] : borrowed.groups()) {
        const Time left = group.deadline - scheduler_.now();
        if (group.deadline >= ledger.configuration().expiration ||
            left > scheduler_.settings().grace || !leaving_.insert(id).second)
            continue;
        for (const Number number : ledger.elastic()) {
            const Allocation& allocation = ledger.at(number);
            const std::vector<Hold> holds = allocation.holding.holds();
            std::vector<std::string_view> names;
            for (const LocationId host : group.hosts)
                if (!holds_on(holds, host).empty())
                    names.emplace_back(ledger.cluster().location(host).name);
            Notice notice = notice_to_holder(ALLOT_EVENT_SHRINK, allocation.terms, left);
            notice.node_count = std::ssize(names);
            notice.nodes = joined(names, ",");
            if (!names.empty())
                listener_.notify(notice);
        }
    }
}

} // namespace allot::plugin
