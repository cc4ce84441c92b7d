#include "plugin/queue/retries.hpp"

#include <algorithm>

namespace allot::plugin {

void Retries::note_change(const Terms& terms) {
    if (waiters_.empty())
        return;
    for (const Ticket ticket : waiters_.numbered(terms.number)) {
        PendingRequest& change = waiters_.at(ticket);
        guarantees_.withdraw(change);
        change.known.reset();
        if (change.extends() && change.standing != Standing::dependent &&
            change.standing != Standing::unfit)
            set_ordinary({ticket});
    }
    set_ordinary(waiters_.capped(terms.owner.uid));
    if (terms.launch)
        reconsider();
}

void Retries::note_unavailable(std::vector<Hold> holds) {
    sort_holds(holds);
    guarantees_.displace(nullptr, holds, {});
    guarantees_.withdraw_gathering([&](const Gatherer& gatherer) {
        return gatherer.wants_any_of(holds, ledger_.occupancy());
    });
    backfill_.note_anything();
}

void Retries::set_cluster(std::shared_ptr<const Cluster> cluster) {
    // A gatherer refers to the cluster that it was made for.
    guarantees_.withdraw_gathering([](const Gatherer&) { return true; });
    ledger_.set_cluster(std::move(cluster));
    backfill_.note_anything();
    reconsider();
}

void Retries::take_in_changes() {
    if (const std::vector<Hold> regained = ledger_.take_regained(); !regained.empty())
        guarantees_.displace(nullptr, regained, {});
    if (guarantees_.take_uncapped())
        backfill_.note_anything();
    const bool is_news = !ledger_.take_new_cluster();
    Calendar& calendar = ledger_.calendar();
    if (!calendar.has_freed() || (waiters_.empty() && !provider_))
        return calendar.forget_freed();
    std::vector<LocationId> freed = calendar.take_freed();
    std::ranges::sort(freed);
    freed.erase(std::unique(freed.begin(), freed.end()), freed.end());
    backfill_.note_freed(freed);
    calendar.forget_freed(); // Gathering has let go of nothing outside these locations.
    if (provider_)
        for (const LocationId location : freed)
            if (ledger_.cluster().is_host(location) && calendar.is_idle(location))
                provider_->idle(location, is_news);
}

void Retries::set_ordinary(const std::vector<Ticket>& tickets) {
    for (const Ticket ticket : tickets) {
        waiters_.set_standing(waiters_.at(ticket), Standing::ordinary);
        backfill_.note_anything();
    }
}

void Retries::reconsider() {
    set_ordinary({waiters_.unavailable().begin(), waiters_.unavailable().end()});
    // A cap must not be kept for a waiter that cannot use it any more.
    set_ordinary(waiters_.capped());
}

void Retries::look_again() {
    reconsider();
    for (auto& [place, guarantee] : guarantees_.all())
        guarantee.releases += guarantee.placement.matches.size() + 1;
    backfill_.note_anything();
}

} // namespace allot::plugin
