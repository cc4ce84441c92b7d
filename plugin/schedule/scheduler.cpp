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

void Scheduler::submit(Claim&& claim) {
    // In the order of Directive.
    constexpr std::array handlers{&Scheduler::create,    &Scheduler::extend, &Scheduler::release,
                                  &Scheduler::reacquire, &Scheduler::cancel, &Scheduler::drain,
                                  &Scheduler::drain};
    claim.since = now_;
    claim.payer = claim.who.uid;
    try {
        (this->*handlers[static_cast<int>(claim.directive())])(claim);
    } catch (const Refusal& refusal) {
        refuse(claim, refusal.status(), refusal.what());
    } catch (const InputError& error) {
        refuse(claim, PMIX_ERR_BAD_PARAM, error.what());
    }
    settle();
}

void Scheduler::refuse(const Claim& claim, pmix_status_t status, const std::string& reason) {
    refuse_as(name_of(claim.directive()), claim, status, reason);
}

void Scheduler::refuse_unread(const Claim& claim, const Refusal& refusal) {
    refuse_as("request", claim, refusal.status(), refusal.what());
}

void Scheduler::refuse_as(std::string_view verb, const Claim& claim, pmix_status_t status,
                          const std::string& reason) {
    if (!claim.dry_run) {
        if (claim.directive() != Directive::cancel)
            history_.add({claim.directive() == Directive::create ? claim.number : 0,
                          claim.request.request_id, claim.who.nspace, "refused: " + reason});
        log_decision(verb, claim, "refused: " + reason);
    }
    listener_.answer({ledger_->cluster(), claim, status, reason});
}

void Scheduler::accept(const Claim& claim, const Allocation* allocation, const std::string& what) {
    // A cancellation's PMIX_ALLOC_REQ_ID is that of the request that it cancels.
    if (const std::string& name = claim.request.request_id;
        !name.empty() && claim.directive() != Directive::cancel) {
        const bool gains = allocation && claim.directive() != Directive::release;
        history_.add({0, name, claim.who.nspace, what, gains ? claim.number : 0});
    }
    log_decision(name_of(claim.directive()), claim, what);
    listener_.answer({ledger_->cluster(), claim, PMIX_SUCCESS, {}, allocation});
}

/// "new 'solver' from 'job.1':0, user 1000: granted: ..."
void Scheduler::log_decision(std::string_view verb, const Claim& claim, std::string_view what) {
    const std::string& name = claim.request.request_id;
    listener_.log(Severity::info,
                  fmt::format(FMT_COMPILE("{}{} from {}:{}, user {}: {}"), verb,
                              name.empty() ? "" : " " + quote(name), quote(claim.who.nspace),
                              claim.who.rank, claim.who.uid, what));
}

void Scheduler::reserve(const std::string& nspace, SiteId host, const IdSet& cpuset) {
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
