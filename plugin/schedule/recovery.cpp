#include "plugin/schedule/recovery.hpp"

#include <fmt/core.h>

namespace allot::plugin {

void Recovery::adopt(std::vector<PendingRequest> waiting) {
    endings_.adopt_ledger();
    reclaimer_.look_again();

    std::map<Number, SavedRequest> saved = ledger_.requests();
    std::erase_if(waiting, [&](const PendingRequest& pending) {
        return pending.is_saved() && saved.erase(pending.number) == 0 && pending.is_answered;
    });
    for (const auto& [number, request] : saved) {
        // Its caller has been told that the grant could not be saved.
        if (!request.request.no_wait && !resumptions_.is_absent(request.who.nspace)) {
            ledger_.save_request(number, std::nullopt);
            continue;
        }
        PendingRequest& pending = waiting.emplace_back(
            PendingRequest{++last_own_ticket_, request.who, request.request, false, number,
                           request.secret, true, request.who.uid, true, request.since});
        pending.former = request.plan;
        for (const Prerequisite& one : request.request.after)
            pending.awaited.insert(one.number);
    }
    std::set<Number> numbers;
    for (const PendingRequest& pending : waiting)
        numbers.insert(pending.number);
    std::vector<PendingRequest> kept;
    for (PendingRequest& pending : waiting)
        grants_.or_refuse(pending, [&] {
            check_still_waits(pending, numbers);
            kept.push_back(std::move(pending));
        });
    queue_.readmit(std::move(kept));
    for (const Number number : numbers)
        if (!ledger_.find(number) && waiters_.numbered(number).empty())
            queue_.note_end(number, false);
}

void Recovery::log_shortfalls() {
    for (const auto& [number, allocation] : ledger_.allocations())
        if (const std::string lacking = allocation.shortfall(ledger_.cluster()); !lacking.empty())
            reporter_.listener().log(
                Severity::warning,
                fmt::format("allocation {} is kept, but the cluster no longer has its {}", number,
                            lacking));
}

/// An undone change may have left a waiter without its allocation, or brought back one whose
/// dependencies have ended meanwhile.
void Recovery::check_still_waits(PendingRequest& pending, const std::set<Number>& waiting) const {
    if (pending.directive() != Directive::create && !ledger_.find(pending.number))
        throw Refusal(PMIX_ERR_NOT_FOUND, "its allocation could not be saved");
    for (const Prerequisite& one : pending.request.after) {
        const Number number = one.number;
        if (!pending.awaited.contains(number) || ledger_.find(number) || waiting.contains(number))
            continue;
        const History::Entry* ended = reporter_.history().find(number);
        if (const bool succeeded = ended && ended->succeeded; !one.is_met_by(succeeded))
            throw failed_dependency(number, succeeded);
    }
    std::erase_if(pending.awaited, [&](Number number) {
        return !ledger_.find(number) && !waiting.contains(number);
    });
}

} // namespace allot::plugin
