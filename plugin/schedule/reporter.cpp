#include "plugin/schedule/reporter.hpp"

#include "matcher/text/words.hpp"
#include "plugin/queue/searches.hpp"

#include <fmt/compile.h>

#include <utility>

namespace allot::plugin {

using Fate = History::Fate;

void Reporter::accept(const PendingRequest& pending, const Allocation* allocation,
                      const std::string& what, StepNumber step, std::span<const Slot> slots) {
    // A cancellation's PMIX_ALLOC_REQ_ID is that of the request that it cancels.
    if (const std::string& name = pending.request.request_id;
        !name.empty() && pending.directive() != Directive::cancel) {
        const bool gains = allocation && pending.directive() != Directive::release;
        history_.add({0, name, pending.who.nspace, gains ? Fate::granted : Fate::released, what,
                      gains ? pending.number : 0});
    }
    log_decision(name_of(pending.directive()), pending, what);
    answer({ledger_.cluster(), pending, PMIX_SUCCESS, {}, allocation, nullptr, step, slots});
}

void Reporter::refuse(const PendingRequest& pending, const Refusal& refusal) {
    refuse_as(name_of(pending.directive()), pending, refusal);
}

void Reporter::refuse_unread(const PendingRequest& pending, const Refusal& refusal) {
    refuse_as("request", pending, refusal);
}

void Reporter::refuse_as(std::string_view verb, const PendingRequest& pending,
                         const Refusal& refusal) {
    if (!pending.dry_run) {
        const std::string status = std::string("refused: ") + refusal.what();
        constexpr std::array fate_of_kind{Fate::refused, Fate::undecided, Fate::too_late};
        if (pending.directive() != Directive::cancel)
            history_.add({pending.directive() == Directive::create ? pending.number : 0,
                          pending.request.request_id, pending.who.nspace,
                          fate_of_kind[static_cast<std::size_t>(refusal.kind())], status, 0, false,
                          refusal.reason()});
        log_decision(verb, pending, status);
    }
    answer({ledger_.cluster(), pending, refusal.status(), refusal.reason()});
}

void Reporter::note_waiting(PendingRequest& pending, const std::string& reason) {
    log_decision(name_of(pending.directive()), pending,
                 fmt::format("pending as {}: {}", pending.number, reason));
    if (!pending.request.no_wait)
        return;
    answer({ledger_.cluster(), pending});
    pending.is_answered = true;
}

void Reporter::note_end(const Terms& terms, Fate fate, const std::string& status, bool succeeded) {
    history_.add({terms.number, terms.name, terms.owner.nspace, fate, status, 0, succeeded});
}

void Reporter::answer(const Answer& answer) {
    const PendingRequest& pending = answer.pending;
    keep_receipt(answer);
    if (!pending.is_answered)
        listener_.answer(answer);
    else if (pending.request.no_wait)
        listener_.notify({.code = event_decided,
                          .to = pending.who,
                          .number = pending.number,
                          .name = pending.request.request_id,
                          .reason = answer.reason.text(),
                          .outcome = answer.status});
}

void Reporter::keep_receipt(const Answer& answer) {
    const PendingRequest& pending = answer.pending;
    const AllocRequest& request = pending.request;
    if (request.serial == 0 || pending.dry_run || answer.status == PMIX_ERR_UNREACH ||
        (pending.is_answered && request.no_wait))
        return;
    receipts_.remove(pending.who.nspace, request.received);
    receipts_.add({pending.who, request.serial, answer.status, pending.number, answer.step,
                   answer.allocation != nullptr || pending.directive() == Directive::create,
                   pending.may_know_secret, !pending.is_answered});
}

/// "new 'solver' from 'job.1':0, user 1000: granted: ..."
void Reporter::log_decision(std::string_view verb, const PendingRequest& pending,
                            std::string_view what) {
    const std::string& name = pending.request.request_id;
    std::string line = fmt::format(FMT_COMPILE("{}{} from {}:{}, user {}: {}"), verb,
                                   name.empty() ? "" : " " + quote(name), quote(pending.who.nspace),
                                   pending.who.rank, pending.who.uid, what);
    for (const char* before = "; ignored: "; const std::string& key : pending.request.ignored)
        line += std::exchange(before, ", ") + quote(key);
    listener_.log(Severity::info, std::move(line));
}

} // namespace allot::plugin
