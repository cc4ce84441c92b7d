#include "plugin/queue/rules.hpp"

#include "matcher/state/amounts.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

Size limit_of(const Queue& queue) {
    return {queue.max_nodes, queue.max_cores, queue.max_gpus};
}

/// "6 nodes, past the 4", for the first count that is over.
std::string excess(const Size& size, const Size& limit) {
    for (const auto& [member, noun] :
         {std::pair{&Size::nodes, "nodes"}, {&Size::cores, "cores"}, {&Size::gpus, "GPUs"}})
        if (limit.*member != 0 && size.*member > limit.*member)
            return fmt::format("{} {}, past the {}", size.*member, noun, limit.*member);
    return {};
}

/// Lowers `most` to what `limit` leaves beside `used`. A limit of 0 is none.
void tighten(SizeLimit& most, const Size& limit, const Size& used) {
    const auto lower = [](std::int64_t& bound, std::int64_t all, std::int64_t taken) {
        const std::int64_t left = std::max<std::int64_t>(all - taken, 0);
        if (all != 0 && (bound < 0 || left < bound))
            bound = left;
    };
    lower(most.nodes, limit.nodes, used.nodes);
    lower(most.cores, limit.cores, used.cores);
    lower(most.gpus, limit.gpus, used.gpus);
}

std::vector<LocationId> hosts_owned(const Cluster& cluster, const Allocation& allocation) {
    std::set<LocationId> hosts;
    for (const Hold& hold : allocation.holding.owned_holds())
        if (cluster.is_host(hold.location))
            hosts.insert(hold.location);
    return {hosts.begin(), hosts.end()};
}

Amount nodes_asked(const std::vector<Request>& requests) {
    Amount nodes = 0;
    for (const Request& request : requests) {
        const Amount each = request.type == "node" ? 1 : nodes_asked(request.with);
        nodes = capped_sum(nodes, capped_product(request.count.min, each));
    }
    return nodes;
}

void constrain_nodes(std::vector<Request>& requests, const Constraint& constraint) {
    for (Request& request : requests)
        if (request.type == "node")
            request.constraints = both(std::move(request.constraints), constraint);
        else
            constrain_nodes(request.with, constraint);
}

Jobspec& narrowed(PendingRequest& pending) {
    return pending.narrowed ? *pending.narrowed : pending.narrowed.emplace(*pending.jobspec());
}

} // namespace

const Queue* find_queue(const Configuration& configuration, std::string_view name) {
    const auto found = std::ranges::find(configuration.queues, name, &Queue::name);
    return found == configuration.queues.end() ? nullptr : &*found;
}

void Rules::apply(PendingRequest& pending) const {
    if (pending.directive() == Directive::reacquire)
        return;
    const Allocation* extended = extended_by(pending);
    pending.narrowed.reset();
    pending.queue = queue_for(pending);
    pending.duration = pending.request.duration;
    pending.priority = pending.request.priority.value_or(extended        ? extended->terms.priority
                                                         : pending.queue ? pending.queue->priority
                                                                         : 0);
    if (extended && pending.request.jobspec)
        keep_to_new_nodes(pending, *extended);
    if (pending.queue)
        apply_queue(pending, *pending.queue);
    apply_expiration(pending);
    if (const Jobspec* jobspec = pending.jobspec())
        pending.demand = demand_of(*jobspec, ledger_.occupancy().cluster_index());
}

void Rules::apply_queue(PendingRequest& pending, const Queue& queue) const {
    const Allocation* extended = extended_by(pending);
    if (pending.request.jobspec && !queue.nodes.always_holds()) {
        Jobspec& jobspec = narrowed(pending);
        jobspec.constraints = both(std::move(jobspec.constraints), queue.nodes);
    }
    if (pending.request.jobspec && !queue.near.empty() && pending.jobspec()->near.empty())
        narrowed(pending).near = queue.near;
    if (!extended && pending.duration == 0)
        pending.duration = queue.default_seconds != 0 ? queue.default_seconds : queue.max_seconds;
    const double had =
        extended && extended->terms.end != never ? extended->terms.end - extended->terms.start : 0;
    // The difference of two times is off by a fraction of a microsecond.
    if (pending.duration > 0 && queue.max_seconds != 0 &&
        had + pending.duration > queue.max_seconds + 0.001)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("that makes {}, past the {} that queue {} allows",
                                  format_duration(had + pending.duration),
                                  format_duration(queue.max_seconds), quote(queue.name)));
}

/// An allocation with no time limit simply ends with the cluster.
void Rules::apply_expiration(PendingRequest& pending) const {
    const Time expiration = ledger_.configuration().expiration;
    const Time start = std::max(pending.since, pending.request.begin);
    if (start >= expiration)
        throw Refusal::too_late(pending.since >= expiration
                                    ? "the cluster's own time is up"
                                    : "the cluster's own time is up by then");
    if (const Time end = end_of(pending, start); end != never && end > expiration)
        throw Refusal::too_late(fmt::format(
            "it would end in {}, and the cluster's own time is up in {}",
            format_duration(end - pending.since), format_duration(expiration - pending.since)));
    pending.latest_start = pending.extends() ? expiration : expiration - pending.duration;
}

Time Rules::end_of(const PendingRequest& pending, Time start) const {
    if (pending.directive() != Directive::create)
        return ledger_.at(pending.number).terms.end + pending.duration;
    return pending.duration > 0 ? start + pending.duration : never;
}

const Allocation* Rules::extended_by(const PendingRequest& pending) const {
    return pending.extends() ? &ledger_.at(pending.number) : nullptr;
}

std::vector<Hold> Rules::lasting_holds(const PendingRequest& pending) const {
    std::vector<const Allocation*> own = ledger_.launched(pending.who.nspace);
    if (const Allocation* extended = extended_by(pending))
        own.push_back(extended);
    std::vector<Hold> holds;
    for (const Allocation* allocation : own)
        std::ranges::copy(allocation->holding.owned_holds(), std::back_inserter(holds));
    return holds;
}

const Queue* Rules::queue_for(const PendingRequest& pending) const {
    const Allocation* extended = extended_by(pending);
    const std::string& name = pending.request.queue;
    if (extended) {
        if (!name.empty() && name != extended->terms.queue)
            throw Refusal(PMIX_ERR_BAD_PARAM,
                          fmt::format("allocation {} is not in queue {}, and cannot move there",
                                      pending.number, quote(name)));
        return find_queue(ledger_.configuration(), extended->terms.queue);
    }
    std::vector<std::string_view> names;
    for (const Queue& queue : ledger_.configuration().queues) {
        if (name.empty() ? queue.is_default : queue.name == name)
            return &queue;
        names.push_back(queue.name);
    }
    if (name.empty())
        return nullptr;
    throw Refusal(PMIX_ERR_BAD_PARAM, "there is no queue " + quote(name) + suggestion(name, names));
}

/// Whoever asks for one more node means another one. Only by naming a node outright does a caller
/// ask for more of one that it has.
void Rules::keep_to_new_nodes(PendingRequest& pending, const Allocation& extended) const {
    const Amount asked = nodes_asked(pending.jobspec()->resources);
    if (asked == 0)
        return;
    const Cluster& cluster = ledger_.cluster();
    std::set<std::string> own;
    for (const LocationId host : hosts_owned(cluster, extended))
        own.insert(cluster.location(host).name);
    if (asked >= std::ssize(pending.request.named_nodes))
        for (const std::string& name : pending.request.named_nodes)
            if (const std::optional<LocationId> host = cluster.resolve_host(name))
                own.erase(cluster.location(*host).name);
    if (own.empty())
        return;
    const Constraint on_own{Constraint::Op::hostlist, {}, {own.begin(), own.end()}};
    constrain_nodes(narrowed(pending).resources, {Constraint::Op::not_all, {on_own}});
}

SizeLimit Rules::limit(const PendingRequest& pending) const {
    const Allocation* extended = extended_by(pending);
    const Size held = extended ? extended->holding.size() : Size{};
    SizeLimit most;
    tighten(most, settings_.user_max, held);
    if (pending.queue)
        tighten(most, limit_of(*pending.queue), held);
    if (extended && most.nodes >= 0)
        most.own_hosts = hosts_owned(ledger_.cluster(), *extended);
    return most;
}

std::optional<SizeLimit> Rules::allowance(const PendingRequest& pending, const Usage& usage) const {
    if (has_most_allocations(pending, usage))
        return std::nullopt;
    SizeLimit most = limit(pending);
    tighten(most, settings_.user_max, usage.size);
    return most;
}

bool Rules::has_most_allocations(const PendingRequest& pending, const Usage& usage) const {
    return settings_.user_max_allocations != 0 && pending.directive() == Directive::create &&
           usage.allocations >= settings_.user_max_allocations;
}

Size Rules::growth(const PendingRequest& pending, const Placement& placement) const {
    const Allocation* extended = extended_by(pending);
    const Holding nothing;
    const Holding& before = extended ? extended->holding : nothing;
    return before.extended(ledger_.cluster(), placement).size() - before.size();
}

std::string Rules::past_limit(const PendingRequest& pending, const Size& growth) const {
    const Allocation* extended = extended_by(pending);
    const Size size = extended ? extended->holding.size() + growth : growth;
    if (const std::string over = pending.queue ? excess(size, limit_of(*pending.queue)) : "";
        !over.empty())
        return fmt::format("that makes {} that queue {} allows", over, quote(pending.queue->name));
    if (const std::string over = excess(size, settings_.user_max); !over.empty())
        return fmt::format("that makes {} that one user may hold", over);
    return {};
}

std::string Rules::over_cap(const PendingRequest& pending, const Usage& usage,
                            const Size& growth) const {
    if (has_most_allocations(pending, usage))
        return fmt::format("user {} already has as many allocations as one user may, {}",
                           pending.payer, settings_.user_max_allocations);
    if (const std::string over = excess(usage.size + growth, settings_.user_max); !over.empty())
        return fmt::format("user {} would have {} that one user may hold", pending.payer, over);
    return {};
}

Refusal failed_dependency(Number awaited, bool succeeded) {
    return {PMIX_ERR_JOB_CANCELED, fmt::format("it depends on allocation {}, which did not {}",
                                               awaited, succeeded ? "fail" : "succeed")};
}

} // namespace allot::plugin
