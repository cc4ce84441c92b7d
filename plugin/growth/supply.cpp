#include "plugin/growth/supply.hpp"

#include "matcher/graph/edit.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

void ParentSupply::set_offer(Cluster offer, std::size_t max_nodes) {
    offered_.emplace(ledger_.cluster(), offer);
    offer_ = std::move(offer);
    max_nodes_ = max_nodes;
}

bool ParentSupply::set_limits(ParentLimits limits) {
    limits.max_total = std::min(limits.max_total, max_nodes_);
    limits.words = without_controls(std::move(limits.words));
    return std::exchange(limits_, limits) != limits;
}

OfferedCluster& ParentSupply::offered() {
    forget_stale_offers();
    if (!offered_)
        offered_.emplace(ledger_.cluster(), offer_.value());
    return *offered_;
}

/// A whole node stands for all that were offered as its like, and a short stay for all stays.
std::string ParentSupply::learn_from(const Ask& ask, const Cluster& nodes, Time deadline,
                                     Time now) {
    std::string lesson;
    for (const LocationId node : ask.is_part() ? Hosts{} : nodes.hosts()) {
        const std::optional<LocationId> offered = offer_->find_host(nodes.location(node).name);
        if (!offered || offer_->layout_of(*offered) == nodes.layout_of(node))
            continue;
        // GPUs that were not asked for need not have come.
        const Amount gpus = size_of_node(*offer_, *offered).gpus;
        if (size_of_node(nodes, node).gpus < gpus && ask.share.gpus < gpus)
            continue;
        offer_ = with_hosts_like(*offer_, offer_->location(*offered).kind, nodes, node);
        lesson = fmt::format("{} has come, and nodes of its type have less than was offered",
                             nodes.location(node).name);
    }
    const double stay = deadline - now;
    const double asked =
        ask.seconds > 0 ? ask.seconds
                        : std::min(limits_.max_seconds, ledger_.configuration().expiration - now);
    // Some time passes between a job's start and its nodes' report.
    if (constexpr double slack = 120; stay > 0 && stay < asked - std::min(slack, asked / 2)) {
        limits_.max_seconds = stay;
        lesson = "the parent lends nodes for only " + format_duration(stay);
    }
    if (!lesson.empty()) {
        offered_.reset();
        offered_anew_.reset();
    }
    return lesson;
}

std::optional<std::string> ParentSupply::obstacle_to(const PendingRequest& pending, Time now) {
    const Jobspec& jobspec = *pending.jobspec();
    const std::vector<Hold> lasting = rules_.lasting_holds(pending);
    // Borrowed nodes can make way for others, unless it is itself what keeps them.
    Hosts leaving = borrowed_.hosts();
    std::erase_if(leaving, [&](LocationId host) {
        return std::ranges::count(lasting, host, &Hold::location) > 0;
    });
    const std::size_t staying = borrowed_.size() - leaving.size();
    forget_stale_offers();
    std::optional<OfferedCluster> own;
    std::optional<OfferedCluster>& offered = staying == 0 ? offered_anew_ : own;
    if (!offered)
        offered.emplace(without_hosts(ledger_.cluster(), leaving), offer_.value());
    Trial trial = offered->empty_trial(lasting);

    const Time until = rules_.free_at(pending, now);
    const bool is_too_long =
        until != never && until - std::max(now, pending.request.begin) > limits_.max_seconds;
    const auto needs = trial.fewest(jobspec, limits_.room_beside(staying, staying > 0 ? 1 : 0));
    if (needs && needs->size() <= limits_.max_granted && !is_too_long)
        return std::nullopt;
    if (!trial.fewest(jobspec, max_nodes_ - std::min(staying, max_nodes_)))
        return "";
    return is_too_long ? "the parent lends nodes for only " + format_duration(limits_.max_seconds)
                       : "the parent's limits are " + limits_.words;
}

void ParentSupply::forget_stale_offers() {
    const std::shared_ptr<const Cluster>& current = ledger_.shared_cluster();
    if (std::exchange(offered_beside_, current) != current) {
        offered_.reset();
        offered_anew_.reset();
    }
}

} // namespace allot::plugin
