#include "plugin/schedule/rules.hpp"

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

const Queue* find_queue(const Cluster& cluster, std::string_view name) {
    const auto found = std::ranges::find(cluster.queues(), name, &Queue::name);
    return found == cluster.queues().end() ? nullptr : &*found;
}

void Rules::apply(PendingRequest& pending) const {
    const Allocation* extended = extended_by(pending);
    pending.narrowed.reset();
    pending.queue = queue_for(pending, extended);
    pending.duration = pending.request.duration;
    if (extended && pending.request.jobspec)
        keep_to_new_nodes(pending, *extended);
    if (!pending.queue)
        return;

    const Queue& queue = *pending.queue;
    if (pending.request.jobspec && !queue.nodes.always_holds()) {
        Jobspec& jobspec = narrowed(pending);
        jobspec.constraints = both(std::move(jobspec.constraints), queue.nodes);
    }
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

const Allocation* Rules::extended_by(const PendingRequest& pending) const {
    return pending.directive() == Directive::extend ? &ledger_.at(pending.number) : nullptr;
}

const Queue* Rules::queue_for(const PendingRequest& pending, const Allocation* extended) const {
    const Cluster& cluster = ledger_.cluster();
    const std::string& name = pending.request.queue;
    if (extended) {
        if (!name.empty() && name != extended->terms.queue)
            throw Refusal(PMIX_ERR_BAD_PARAM,
                          fmt::format("allocation {} is not in queue {}, and cannot move there",
                                      pending.number, quote(name)));
        return find_queue(cluster, extended->terms.queue);
    }
    std::vector<std::string_view> names;
    for (const Queue& queue : cluster.queues()) {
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
    for (const Hold& hold : holds_of(cluster, extended.holding.owned().placement))
        if (cluster.is_host(hold.location))
            own.insert(cluster.location(hold.location).name);
    if (asked >= std::ssize(pending.request.named_nodes))
        for (const std::string& name : pending.request.named_nodes)
            own.erase(name);
    if (own.empty())
        return;
    const Constraint on_own{Constraint::Op::hostlist, {}, {own.begin(), own.end()}};
    constrain_nodes(narrowed(pending).resources, {Constraint::Op::not_all, {on_own}});
}

bool Rules::limits_size(const PendingRequest& pending) const {
    return settings_.caps_users() || (pending.queue && limit_of(*pending.queue) != Size{});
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

std::string Rules::over_cap(const PendingRequest& pending, const Size& growth) const {
    if (!settings_.caps_users())
        return {};
    const Usage usage = ledger_.usage(pending.payer);
    if (const std::int64_t most = settings_.user_max_allocations;
        most != 0 && pending.directive() == Directive::create && usage.allocations >= most)
        return fmt::format("user {} already has as many allocations as one user may, {}",
                           pending.payer, most);
    if (const std::string over = excess(usage.size + growth, settings_.user_max); !over.empty())
        return fmt::format("user {} would have {} that one user may hold", pending.payer, over);
    return {};
}

} // namespace allot::plugin
