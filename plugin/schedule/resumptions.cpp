#include "plugin/schedule/resumptions.hpp"

#include "include/allot.h"

#include <fmt/core.h>

namespace allot::plugin {

Resumptions::Resumptions(const Snapshot& saved, Ledger& ledger, const Settings& settings,
                         JobSteps& steps, Waiters& waiters, Access& access, Endings& endings,
                         Reporter& reporter, const Time& now)
    : ledger_(ledger), steps_(steps), waiters_(waiters), endings_(endings), reporter_(reporter),
      now_(now), deadline_(now + ALLOT_RECONNECT_SECONDS + settings.grace) {
    // A caller's last answer is never acknowledged, so each has a receipt or a waiter.
    for (const Receipt& receipt : saved.receipts)
        absent_[receipt.who.nspace] = receipt.who.uid;
    for (const auto& [number, waiter] : saved.requests)
        if (!waiter.request.no_wait) {
            absent_[waiter.who.nspace] = waiter.who.uid;
            saved_[{waiter.who.nspace, waiter.request.serial}] = number;
        }
    for (const SavedAllocation& record : saved.records)
        if (record.terms.launch)
            absent_[record.terms.owner.nspace] = record.terms.owner.uid;
    for (const auto& [nspace, uid] : absent_)
        access.note_present(nspace);
}

void Resumptions::note_back(const Requester& who) {
    if (const auto found = absent_.find(who.nspace);
        found != absent_.end() && found->second == who.uid)
        absent_.erase(found);
}

void Resumptions::resume(PendingRequest& pending) {
    const Requester& who = pending.who;
    if (now_ >= deadline_)
        throw Refusal(PMIX_ERR_TIMEOUT, "the server has not restarted lately");
    if (is_absent(who.nspace))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS, "that namespace was another user's");
    std::set<Number> in_use;
    for (const JobStep* step : steps_.all())
        if (step->starter.is_same_job(who)) {
            steps_.set_runner({step->number, who});
            in_use.insert(step->allocation);
        }
    reporter_.accept(pending, nullptr, "granted: goes on where it was");
    for (const Number number : in_use)
        endings_.repeat_stops(number);
}

bool Resumptions::answer_again(PendingRequest& pending) {
    const Receipt* receipt = reporter_.receipts().find(pending.who, pending.request.serial);
    if (!receipt)
        return rejoin_waiter(pending);
    const Cluster& cluster = ledger_.cluster();
    if (receipt->status != PMIX_SUCCESS) {
        reporter_.answer({cluster, pending, receipt->status});
        return true;
    }
    const Allocation* allocation = ledger_.find(receipt->number);
    const JobStep* step = steps_.find(receipt->step);
    const auto waiter = ledger_.requests().find(receipt->number);
    const bool waits = waiter != ledger_.requests().end();
    if ((receipt->step != 0 && !step) ||
        (pending.directive() == Directive::create && !allocation && !waits))
        throw Refusal(
            PMIX_ERR_NOT_FOUND,
            fmt::format("allocation {} ended before its answer arrived", receipt->number));
    pending.number = receipt->number;
    pending.may_know_secret = receipt->may_know_secret;
    if (waits && pending.directive() == Directive::create)
        pending.secret = waiter->second.secret;
    const std::vector<Slot> slots =
        step && allocation ? JobSteps::slots_of(cluster, *allocation, *step) : std::vector<Slot>{};
    if (step && slots.size() != step->ranks.size()) {
        endings_.lose_ranks({{step->number}});
        throw Refusal(PMIX_ERR_NOT_FOUND, "its slots left the cluster before its answer arrived");
    }
    reporter_.answer({cluster,
                      pending,
                      PMIX_SUCCESS,
                      {},
                      receipt->shows_allocation ? allocation : nullptr,
                      nullptr,
                      receipt->step,
                      slots});
    return true;
}

bool Resumptions::rejoin_waiter(const PendingRequest& pending) {
    const auto saved = saved_.find({pending.who.nspace, pending.request.serial});
    if (saved == saved_.end())
        return false;
    for (const Ticket ticket : waiters_.numbered(saved->second))
        if (PendingRequest* waiter = waiters_.find(ticket); waiter->who.is_same_job(pending.who)) {
            waiter->later_call = pending.ticket;
            waiter->is_answered = false;
            saved_.erase(saved);
            return true;
        }
    return false;
}

void Resumptions::note_gone(const std::string& nspace) {
    absent_.erase(nspace);
    for (const Receipt& receipt : reporter_.receipts().take(nspace)) {
        if (receipt.was_sent || !ledger_.find(receipt.number))
            continue;
        PendingRequest release{.who = receipt.who, .number = receipt.number, .is_answered = true};
        release.request.directive = Directive::release;
        ledger_.note_failure(receipt.number);
        endings_.release(release);
    }
}

} // namespace allot::plugin
