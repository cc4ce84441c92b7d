#include "plugin/query/listings.hpp"

#include "attrs/answer.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"

#include <cmath>

namespace allot::plugin {
namespace {

/// Adds a member whose value is JSON text already.
std::string dump_with(const OrderedJson& object, const std::string& key, const std::string& text) {
    std::string out = json_text(object);
    out.pop_back();
    return out + ",\"" + key + "\":" + text + '}';
}

OrderedJson text_or_null(const std::string& text) {
    return text.empty() ? OrderedJson() : OrderedJson(text);
}

OrderedJson time_or_null(Time time) {
    return time == never ? OrderedJson() : OrderedJson(std::llround(time));
}

std::string lent_nodes(const Cluster& cluster, const Holding& holding) {
    std::set<LocationId> hosts;
    for (const Loan& loan : holding.loans())
        for (const Hold& hold : loan.holds)
            if (cluster.is_host(hold.location))
                hosts.insert(hold.location);
    return cluster.hostlist_of(std::vector(hosts.begin(), hosts.end()));
}

OrderedJson step_json(const JobStep& step) {
    OrderedJson slots = OrderedJson::array();
    for (const auto& [number, rank] : step.ranks)
        slots.push_back(
            {{"rank", number}, {"node", rank.node}, {"cpus", rank.resources.cpus().text()}});
    return {{"id", step.number},
            {"command", text_or_null(step.command)},
            {"ranks", step.ranks.size()},
            {"start", time_or_null(step.start)},
            {"slots", std::move(slots)}};
}

OrderedJson allocation_json(const Scheduler& scheduler, const Allocation& allocation) {
    const Cluster& cluster = scheduler.ledger().cluster();
    OrderedJson steps = OrderedJson::array();
    for (const JobStep* step : scheduler.steps().on(allocation.terms.number))
        steps.push_back(step_json(*step));
    const Terms& terms = allocation.terms;
    const Holding& holding = allocation.holding;
    const Size size = holding.held_size();
    return {{"id", terms.number},
            {"state", terms.expired ? "expired" : "granted"},
            {"name", text_or_null(terms.name)},
            {"nspace", terms.owner.nspace},
            {"uid", terms.owner.uid},
            {"queue", text_or_null(terms.queue)},
            {"start", time_or_null(terms.start)},
            {"end", time_or_null(terms.end)},
            {"nodes", fold_hostlist(holding.node_names(cluster))},
            {"node_count", size.nodes},
            {"cores", size.cores},
            {"gpus", size.gpus},
            {"lent", text_or_null(lent_nodes(cluster, holding))},
            {"vanished", text_or_null(allocation.shortfall(cluster))},
            {"priority", terms.priority},
            {"preemptible", terms.preemptible},
            {"elastic", !terms.elastic.empty()},
            {"launch", terms.launch},
            {"steps", std::move(steps)}};
}

/// Unless `is_fresh`, the reason is the one that was last worked out for its line.
OrderedJson waiter_json(Scheduler& scheduler, Ticket ticket, bool is_fresh) {
    WaitStatus& waits = scheduler.wait_status();
    const PendingRequest& pending = scheduler.waiters().at(ticket);
    const Time start =
        is_fresh || pending.standing == Standing::guaranteed ? waits.start_of(ticket) : never;
    const WaitReason& reason = is_fresh ? waits.reason_of(ticket)
                                        : scheduler.waiters().index().first_in_line(pending).reason;
    return {{"id", pending.number},
            {"directive", name_of(pending.directive())},
            {"name", text_or_null(pending.request.request_id)},
            {"nspace", pending.who.nspace},
            {"uid", pending.who.uid},
            {"queue", pending.queue ? OrderedJson(pending.queue->name) : OrderedJson()},
            {"since", time_or_null(pending.since)},
            {"reason", waits.describe_wait(ticket, reason)},
            {"estimated_start", time_or_null(start)},
            {"cause", name_of(reason.cause)},
            {"guaranteed", pending.standing == Standing::guaranteed},
            {"priority", pending.priority},
            {"begin", time_or_null(pending.is_advance() ? pending.request.begin : never)},
            {"after", pending.awaited},
            {"no_wait", pending.request.no_wait}};
}

OrderedJson listing(Scheduler& scheduler, OrderedJson allocations,
                    const std::vector<Ticket>& tickets) {
    constexpr std::size_t fresh_reasons = 32;
    OrderedJson waiting = OrderedJson::array();
    for (const Ticket ticket : tickets)
        if (!scheduler.waiters().at(ticket).request.immediate)
            waiting.push_back(waiter_json(scheduler, ticket, waiting.size() < fresh_reasons));
    OrderedJson drained = OrderedJson::array();
    for (const auto& [node, reason] : scheduler.ledger().drains())
        drained.push_back({{"node", node}, {"reason", text_or_null(reason)}});
    return {{"now", time_or_null(scheduler.now())},
            {"allocations", std::move(allocations)},
            {"waiting", std::move(waiting)},
            {"drained", std::move(drained)}};
}

OrderedJson placement_json(const Placement& placement) {
    OrderedJson matches = OrderedJson::array();
    for (const Match& match : placement.matches)
        matches.push_back({match.parent, match.request, static_cast<int>(match.use), match.label,
                           match.location, match.begin, match.end, match.amount});
    return {{"labels", placement.labels}, {"matches", std::move(matches)}};
}

Verdict verdict_of(pmix_status_t status) {
    switch (status) {
    case PMIX_SUCCESS:
        return Verdict::granted;
    case PMIX_ERR_RESOURCE_BUSY:
        return Verdict::busy;
    case PMIX_ERR_OUT_OF_RESOURCE:
        return Verdict::impossible;
    case PMIX_ERR_TIMEOUT:
    case PMIX_ERR_UNREACH:
        return Verdict::undecided;
    default:
        return Verdict::invalid;
    }
}

} // namespace

std::string list_json(Scheduler& scheduler) {
    OrderedJson allocations = OrderedJson::array();
    for (const auto& [number, allocation] : scheduler.ledger().allocations())
        allocations.push_back(allocation_json(scheduler, allocation));
    std::vector<Ticket> tickets;
    for (const auto& [place, ticket] : scheduler.waiters().all())
        tickets.push_back(ticket);
    return json_text(listing(scheduler, std::move(allocations), tickets));
}

std::string list_json(Scheduler& scheduler, const std::optional<RequestStatus>& only) {
    const Number number = only ? only->number : 0;
    OrderedJson allocations = OrderedJson::array();
    if (const Allocation* allocation = scheduler.ledger().find(number))
        allocations.push_back(allocation_json(scheduler, *allocation));
    OrderedJson json =
        listing(scheduler, std::move(allocations), scheduler.waiters().numbered(number));
    if (only)
        json["outcome"] = {{"id", number != 0 ? OrderedJson(number) : OrderedJson()},
                           {"state", only->state},
                           {"cause", text_or_null(std::string(only->cause))},
                           {"reason", only->text}};
    if (only && !only->refusal.parts.empty())
        json["outcome"]["refusal"] = json_of_parts(only->refusal);
    return json_text(json);
}

std::string state_json(const Ledger& ledger) {
    OrderedJson drained = OrderedJson::array();
    for (const LocationId host : ledger.cluster().hosts())
        if (ledger.occupancy().is_drained(host))
            drained.push_back(host);
    OrderedJson allocations = OrderedJson::array();
    for (const auto& [number, allocation] : ledger.allocations())
        allocations.push_back({{"id", number},
                               {"name", text_or_null(allocation.terms.name)},
                               {"placement", placement_json(allocation.holding.placement())}});
    return dump_with({{"drained", std::move(drained)}, {"allocations", std::move(allocations)}},
                     "cluster", to_json(ledger.cluster()));
}

std::string explanation_json(const Answer& answer) {
    OrderedJson json{{"verdict", name_of(verdict_of(answer.status))},
                     {"status", answer.status},
                     {"reason", answer.placement ? "it fits now" : answer.reason.text()}};
    if (answer.status != PMIX_SUCCESS)
        json["refusal"] = json_of_parts(answer.reason);
    if (answer.placement)
        json["nodes"] = fold_hostlist(
            Holding(answer.cluster, *answer.placement, answer.pending.request.named_nodes)
                .node_names(answer.cluster));
    const Jobspec* jobspec = answer.pending.jobspec();
    return jobspec ? dump_with(json, "jobspec", to_json(*jobspec)) : json_text(json);
}

} // namespace allot::plugin
