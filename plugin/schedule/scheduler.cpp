#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>

#include <algorithm>

namespace allot::plugin {

Scheduler::Scheduler(std::shared_ptr<const Cluster> cluster, Settings settings, Listener& listener,
                     Time now, const Snapshot& saved, bool journaled)
    : settings_(std::move(settings)), listener_(listener), now_(now),
      history_(settings_.max_history) {
    adopt(Ledger(std::move(cluster), saved, journaled));
}

void Scheduler::submit(PendingRequest&& pending) {
    // In the order of Directive.
    constexpr std::array handlers{&Scheduler::create,    &Scheduler::extend, &Scheduler::release,
                                  &Scheduler::reacquire, &Scheduler::cancel, &Scheduler::drain,
                                  &Scheduler::drain};
    pending.since = now_;
    pending.payer = pending.who.uid;
    try {
        (this->*handlers[static_cast<int>(pending.directive())])(pending);
    } catch (const Refusal& refusal) {
        refuse(pending, refusal.status(), refusal.what());
    } catch (const InputError& error) {
        refuse(pending, PMIX_ERR_BAD_PARAM, error.what());
    }
    settle();
}

void Scheduler::refuse(const PendingRequest& pending, pmix_status_t status,
                       const std::string& reason) {
    refuse_as(name_of(pending.directive()), pending, status, reason);
}

void Scheduler::refuse_unread(const PendingRequest& pending, const Refusal& refusal) {
    refuse_as("request", pending, refusal.status(), refusal.what());
}

void Scheduler::refuse_as(std::string_view verb, const PendingRequest& pending,
                          pmix_status_t status, const std::string& reason) {
    if (!pending.dry_run) {
        if (pending.directive() != Directive::cancel)
            history_.add({pending.directive() == Directive::create ? pending.number : 0,
                          pending.request.request_id, pending.who.nspace, "refused: " + reason});
        log_decision(verb, pending, "refused: " + reason);
    }
    listener_.answer({ledger_->cluster(), pending, status, reason});
}

void Scheduler::accept(const PendingRequest& pending, const Allocation* allocation,
                       const std::string& what) {
    // A cancellation's PMIX_ALLOC_REQ_ID is that of the request that it cancels.
    if (const std::string& name = pending.request.request_id;
        !name.empty() && pending.directive() != Directive::cancel) {
        const bool gains = allocation && pending.directive() != Directive::release;
        history_.add({0, name, pending.who.nspace, what, gains ? pending.number : 0});
    }
    log_decision(name_of(pending.directive()), pending, what);
    listener_.answer({ledger_->cluster(), pending, PMIX_SUCCESS, {}, allocation});
}

/// "new 'solver' from 'job.1':0, user 1000: granted: ..."
void Scheduler::log_decision(std::string_view verb, const PendingRequest& pending,
                             std::string_view what) {
    const std::string& name = pending.request.request_id;
    listener_.log(Severity::info,
                  fmt::format(FMT_COMPILE("{}{} from {}:{}, user {}: {}"), verb,
                              name.empty() ? "" : " " + quote(name), quote(pending.who.nspace),
                              pending.who.rank, pending.who.uid, what));
}

void Scheduler::reserve(const std::string& nspace, LocationId host, const IdSet& cpuset) {
    ledger_->reserve(nspace, host, cpuset);
    placer_->reconsider();
    may_fit_more_ = true;
    settle();
}

void Scheduler::reload(std::shared_ptr<const Cluster> cluster) {
    adopt(ledger_->rebuilt(std::move(cluster), ledger_->snapshot()));
}

void Scheduler::roll_back(const Snapshot& saved) {
    ledger_->take_changes();
    adopt(ledger_->rebuilt(ledger_->shared_cluster(), saved));
}

void Scheduler::adopt(Ledger ledger) {
    auto adopted = std::make_unique<Ledger>(std::move(ledger));
    placer_ = std::make_unique<Placer>(*adopted, waiters_, settings_);
    ledger_ = std::move(adopted);
    for (const auto& [number, allocation] : ledger_->allocations()) {
        if (!allocation.vanished.empty())
            listener_.log(Severity::warning,
                          fmt::format("allocation {} is kept, but the cluster no longer has its {}",
                                      number, describe(allocation.vanished)));
        // Its namespace went with the last server, but its processes may still be running.
        if (Terms terms = allocation.terms;
            terms.ephemeral && !present_.contains(terms.owner.nspace) && terms.end > now_) {
            terms.end = now_;
            terms.free_at = std::min(terms.free_at, now_ + settings_.grace);
            ledger_->amend(std::move(terms));
        }
    }
    readmit_waiters();
    settle();
}

} // namespace allot::plugin
