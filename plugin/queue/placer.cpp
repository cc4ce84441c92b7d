#include "plugin/queue/placer.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

bool can_grant(const Occupancy& occupancy, const Placement& placement, const SizeLimit& most) {
    const std::vector<Hold> holds = sorted_holds(occupancy.cluster(), placement);
    const auto is_drained = [&](const Hold& hold) { return occupancy.is_drained(hold.location); };
    Size size = size_of(occupancy.cluster(), holds);
    for (const LocationId host : most.own_hosts)
        size.nodes -= holds_on(holds, host).empty() ? 0 : 1;
    const auto is_within = [](std::int64_t used, std::int64_t bound) {
        return bound < 0 || used <= bound;
    };
    return is_within(size.nodes, most.nodes) && is_within(size.cores, most.cores) &&
           is_within(size.gpus, most.gpus) && std::ranges::none_of(holds, is_drained) &&
           occupancy.can_take(holds);
}

} // namespace

void BackgroundSearch::run() {
    Matcher matcher(cluster);
    now = matcher.match(jobspec, occupancy, options);
    options.most = limit;
    if (now.verdict != Verdict::granted)
        empty = matcher.match_empty(jobspec, options);
}

std::optional<Placement> Placer::place(PendingRequest& pending, const Occupancy& occupancy,
                                       SizeLimit most, Ranges ranges) {
    if (!pending.demand.total.fits_in(free_totals(occupancy)))
        return std::nullopt;
    SearchOptions options = settings_.search;
    options.most = std::move(most);
    options.on_refusal = OnRefusal::nothing;
    options.grows_ranges = ranges == Ranges::grown;
    Outcome outcome = match(pending, &occupancy, std::move(options));
    if (outcome.verdict != Verdict::granted)
        return std::nullopt;
    return std::move(outcome.placement);
}

Outcome Placer::judge(PendingRequest& pending, const Occupancy* occupancy, SizeLimit most,
                      OnRefusal on_refusal) {
    SearchOptions options = settings_.search;
    options.most = std::move(most);
    options.on_refusal = on_refusal;
    options.grows_ranges = false;
    return match(pending, occupancy, std::move(options));
}

Outcome Placer::match(PendingRequest& pending, const Occupancy* occupancy, SearchOptions options) {
    if (cluster_ != ledger_.shared_cluster())
        matcher_.emplace(cluster_ = ledger_.shared_cluster());
    if (!pending.is_hard) {
        options.work_limit = std::min(options.work_limit, settings_.inline_work);
        Outcome outcome = occupancy ? matcher_->match(*pending.jobspec(), *occupancy, options)
                                    : matcher_->match_empty(*pending.jobspec(), options);
        work_ += outcome.work;
        if (outcome.verdict != Verdict::undecided)
            return outcome;
        pending.is_hard = true;
    }
    if (pending.known && (!occupancy || can_grant(*occupancy, *pending.known, options.most)))
        return {Verdict::granted, *pending.known};
    return {Verdict::undecided};
}

} // namespace allot::plugin
