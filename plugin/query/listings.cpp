#include "plugin/query/listings.hpp"

#include "attrs/answer.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/text/hostlist.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace allot::plugin {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Adds a member whose value is JSON text already.
std::string dump_with(const Json& object, const std::string& key, const std::string& text) {
    std::string out = dump(object);
    out.pop_back();
    return out + ",\"" + key + "\":" + text + '}';
}

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json time_or_null(Time time) {
    return time == never ? Json() : Json(std::llround(time));
}

std::string lent_nodes(const Cluster& cluster, const Holding& holding) {
    std::set<LocationId> hosts;
    for (const Loan& loan : holding.loans())
        for (const Hold& hold : loan.holds)
            if (cluster.is_host(hold.location))
                hosts.insert(hold.location);
    std::vector<std::string_view> names;
    names.reserve(hosts.size());
    for (const LocationId host : hosts)
        names.push_back(cluster.location(host).name);
    return fold_hostlist(names);
}

Json allocation_json(const Cluster& cluster, const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    const Holding& holding = allocation.holding;
    const Size size = size_of(cluster, holding.holds());
    return {
        {"id", terms.number},
        {"state", terms.expired ? "expired" : "granted"},
        {"name", text_or_null(terms.name)},
        {"nspace", terms.owner.nspace},
        {"uid", terms.owner.uid},
        {"queue", text_or_null(terms.queue)},
        {"start", time_or_null(terms.start)},
        {"end", time_or_null(terms.end)},
        {"nodes", fold_hostlist(nodes_in_order(cluster, holding.placement(), terms.node_order))},
        {"node_count", size.nodes},
        {"cores", size.cores},
        {"gpus", size.gpus},
        {"lent", text_or_null(lent_nodes(cluster, holding))},
        {"vanished", text_or_null(describe(allocation.vanished))}};
}

Json waiter_json(const PendingRequest& pending, const std::string& reason, Time start) {
    return {{"id", pending.number},
            {"directive", name_of(pending.directive())},
            {"name", text_or_null(pending.request.request_id)},
            {"nspace", pending.who.nspace},
            {"uid", pending.who.uid},
            {"queue", pending.queue ? Json(pending.queue->name) : Json()},
            {"since", time_or_null(pending.since)},
            {"reason", reason},
            {"estimated_start", time_or_null(start)}};
}

Json waiters_json(Scheduler& scheduler, Number only) {
    const Waiters& waiters = scheduler.waiters();
    const std::vector<Ticket> tickets =
        only != 0 ? waiters.numbered(only)
                  : std::vector(waiters.all().begin(), waiters.all().end());
    Json list = Json::array();
    if (tickets.empty())
        return list;
    const std::map<Ticket, Time> starts = scheduler.forecast(tickets.back());
    for (const Ticket ticket : tickets)
        if (const PendingRequest& pending = waiters.at(ticket); !pending.request.immediate)
            list.push_back(waiter_json(pending, waiters.first_in_line(ticket).reason,
                                       starts.contains(ticket) ? starts.at(ticket) : never));
    return list;
}

Json placement_json(const Placement& placement) {
    Json matches = Json::array();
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

std::string list_json(Scheduler& scheduler, Number only) {
    const Ledger& ledger = scheduler.ledger();
    Json allocations = Json::array();
    for (const auto& [number, allocation] : ledger.allocations())
        if (only == 0 || number == only)
            allocations.push_back(allocation_json(ledger.cluster(), allocation));
    Json drained = Json::array();
    for (const auto& [node, reason] : ledger.drains())
        drained.push_back({{"node", node}, {"reason", text_or_null(reason)}});
    return dump({{"now", time_or_null(scheduler.now())},
                 {"allocations", std::move(allocations)},
                 {"waiting", waiters_json(scheduler, only)},
                 {"drained", std::move(drained)}});
}

std::string state_json(const Ledger& ledger) {
    Json drained = Json::array();
    for (const LocationId host : ledger.cluster().hosts())
        if (ledger.occupancy().is_drained(host))
            drained.push_back(host);
    Placement reserved;
    for (const auto& [nspace, reservation] : ledger.reservations())
        for (const Hold& hold : reservation.holds)
            reserved.matches.push_back(
                {top_level, 0, hold.use, 0, hold.location, hold.begin, hold.end});
    Json allocations = Json::array();
    for (const auto& [number, allocation] : ledger.allocations())
        allocations.push_back({{"id", number},
                               {"name", text_or_null(allocation.terms.name)},
                               {"placement", placement_json(allocation.holding.placement())}});
    return dump_with({{"drained", std::move(drained)},
                      {"reserved", placement_json(reserved)},
                      {"allocations", std::move(allocations)}},
                     "cluster", to_json(ledger.cluster()));
}

std::string explanation_json(const Answer& answer) {
    Json json{{"verdict", name_of(verdict_of(answer.status))},
              {"reason", answer.placement ? "it fits now" : answer.reason}};
    if (answer.placement)
        json["nodes"] = fold_hostlist(
            nodes_in_order(answer.cluster, *answer.placement, answer.pending.request.named_nodes));
    const Jobspec* jobspec = answer.pending.jobspec();
    return jobspec ? dump_with(json, "jobspec", to_json(*jobspec)) : dump(json);
}

} // namespace allot::plugin
