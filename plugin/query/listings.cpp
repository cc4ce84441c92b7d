#include "plugin/query/listings.hpp"

#include "attrs/answer.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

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

std::string fold(const std::vector<std::string>& names) {
    return fold_hostlist(std::vector<std::string_view>(names.begin(), names.end()));
}

std::string lent_nodes(const Cluster& cluster, const Holding& holding) {
    std::set<SiteId> hosts;
    for (const Loan& loan : holding.loans())
        for (const Hold& hold : loan.holds)
            if (cluster.kind_of(hold.site).host)
                hosts.insert(hold.site);
    std::vector<std::string_view> names;
    names.reserve(hosts.size());
    for (const SiteId host : hosts)
        names.push_back(cluster.site(host).name);
    return fold_hostlist(names);
}

Json allocation_json(const Cluster& cluster, const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    const Holding& holding = allocation.holding;
    const Size size = size_of(cluster, holding.holds());
    return {{"id", terms.number},
            {"state", terms.expired ? "expired" : "granted"},
            {"name", text_or_null(terms.name)},
            {"nspace", terms.owner.nspace},
            {"uid", terms.owner.uid},
            {"queue", text_or_null(terms.queue)},
            {"start", time_or_null(terms.start)},
            {"end", time_or_null(terms.end)},
            {"nodes", fold(nodes_in_order(cluster, holding.placement(), terms.node_order))},
            {"node_count", size.nodes},
            {"cores", size.cores},
            {"gpus", size.gpus},
            {"lent", text_or_null(lent_nodes(cluster, holding))},
            {"vanished", text_or_null(describe(allocation.vanished))}};
}

Json waiter_json(const Claim& claim, const std::string& reason, Time start) {
    const Directive directive = claim.directive();
    return {{"id", claim.number},
            {"directive", directive == Directive::create   ? "new"
                          : directive == Directive::extend ? "extend"
                                                           : "reacquire"},
            {"name", text_or_null(claim.request.request_id)},
            {"nspace", claim.who.nspace},
            {"uid", claim.who.uid},
            {"queue", claim.queue ? Json(claim.queue->name) : Json()},
            {"since", time_or_null(claim.since)},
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
        if (const Claim& claim = waiters.at(ticket); !claim.request.immediate)
            list.push_back(waiter_json(claim, waiters.first_in_line(ticket).reason,
                                       starts.contains(ticket) ? starts.at(ticket) : never));
    return list;
}

/// What the inventory counts on every node.
struct Column {
    const char* key;
    const char* type;
    Amount unit;
};
constexpr std::array<Column, 5> columns{{{"cores", "core", 1},
                                         {"threads", "hwthread", 1},
                                         {"gpus", "gpu", 1},
                                         {"memory_mib", "memory", mebibyte},
                                         {"storage_mib", "ssd", mebibyte}}};
using Counts = std::array<Amount, columns.size()>;

class KindReport {
public:
    KindReport(const Ledger& ledger, const std::vector<SiteId>& hosts)
        : ledger_(ledger), cluster_(ledger.cluster()), hosts_(hosts),
          parts_(cluster_.layout_of(hosts.front()).parts) {
        for (std::size_t at = 0; at < columns.size(); ++at) {
            types_[at] = cluster_.find_type(columns[at].type).value_or(no_type);
            for (const Part& part : parts_)
                if (part.type == types_[at] && !part.down)
                    each_[at] += cluster_.types()[part.type].is_pool() ? part.size : 1;
        }
    }

    Json json() const {
        std::map<Counts, std::vector<SiteId>, std::greater<>> by_free;
        for (const SiteId host : hosts_)
            by_free[free_on(host)].push_back(host);
        Counts total{};
        Counts free{};
        Json free_by_host = Json::array();
        for (const auto& [counts, hosts] : by_free) {
            free_by_host.push_back(with_counts({{"hosts", names(hosts)}}, counts));
            for (std::size_t at = 0; at < columns.size(); ++at) {
                total[at] += each_[at] / columns[at].unit * std::ssize(hosts);
                free[at] += counts[at] * std::ssize(hosts);
            }
        }
        Counts each = total;
        for (Amount& count : each)
            count /= std::ssize(hosts_);
        const Kind& kind = cluster_.kind_of(hosts_.front());
        return {{"hosts", names(hosts_)},
                {"count", hosts_.size()},
                {"down", kind.down},
                {"properties", kind.properties},
                {"each", with_counts({}, each)},
                {"total", with_counts({}, total)},
                {"free", with_counts({}, free)},
                {"free_by_host", std::move(free_by_host)},
                {"memory", memories()},
                {"nics", nics()}};
    }

private:
    std::string names(const std::vector<SiteId>& hosts) const {
        std::vector<std::string_view> all;
        all.reserve(hosts.size());
        for (const SiteId host : hosts)
            all.push_back(cluster_.site(host).name);
        return fold_hostlist(all);
    }

    Counts free_on(SiteId host) const {
        Counts counts{};
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (types_[at] != no_type)
                counts[at] = ledger_.occupancy().free_in(host, types_[at]) / columns[at].unit;
        return counts;
    }

    /// Having no GPU is a fact, but having no threads or memory means that nobody said.
    Json with_counts(Json object, const Counts& counts) const {
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (each_[at] > 0 || columns[at].type == std::string_view("gpu"))
                object[columns[at].key] = counts[at];
        return object;
    }

    bool is_a(const Part& part, std::string_view type) const {
        return cluster_.types()[part.type].name == type && !part.down;
    }

    Json memories() const {
        Json list = Json::array();
        for (const Part& part : parts_) {
            if (!is_a(part, "memory"))
                continue;
            Json& memory =
                list.emplace_back(Json{{"name", part.name}, {"mib", part.size / mebibyte}});
            for (const char* name : {"bandwidth_mib_s", "latency_ns"})
                if (const auto value =
                        to_integer(property_value(part.properties, name).value_or("")))
                    memory[name] = *value;
        }
        return list;
    }

    Json nics() const {
        Json list = Json::array();
        for (PartId id = 1; id < parts_.size(); ++id) {
            if (!is_a(parts_[id], "nic"))
                continue;
            Json& nic = list.emplace_back(Json{{"name", parts_[id].name}});
            if (const auto fabric = property_value(parts_[id].properties, "fabric"))
                nic["fabric"] = *fabric;
            for (PartId inside = id + 1; inside < parts_[id].end; ++inside)
                if (is_a(parts_[inside], "bandwidth"))
                    nic["bandwidth_mbit_s"] = parts_[inside].size;
        }
        return list;
    }

    const Ledger& ledger_;
    const Cluster& cluster_;
    const std::vector<SiteId>& hosts_;
    const std::vector<Part>& parts_;
    std::array<TypeId, columns.size()> types_{};
    Counts each_{};
};

Json placement_json(const Placement& placement) {
    Json matches = Json::array();
    for (const Match& match : placement.matches)
        matches.push_back({match.parent, match.request, static_cast<int>(match.use), match.label,
                           match.site, match.begin, match.end, match.amount});
    return {{"labels", placement.labels}, {"matches", std::move(matches)}};
}

const char* verdict_of(pmix_status_t status) {
    switch (status) {
    case PMIX_SUCCESS:
        return "granted";
    case PMIX_ERR_RESOURCE_BUSY:
        return "busy";
    case PMIX_ERR_OUT_OF_RESOURCE:
        return "impossible";
    case PMIX_ERR_TIMEOUT:
    case PMIX_ERR_UNREACH:
        return "undecided";
    default:
        return "invalid";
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

std::string inventory_json(const Ledger& ledger) {
    std::map<KindId, std::vector<SiteId>> by_kind;
    for (const SiteId host : ledger.cluster().hosts())
        by_kind[ledger.cluster().site(host).kind].push_back(host);
    Json kinds = Json::array();
    for (const SiteId host : ledger.cluster().hosts())
        if (const auto& hosts = by_kind[ledger.cluster().site(host).kind]; hosts.front() == host)
            kinds.push_back(KindReport(ledger, hosts).json());
    return dump(kinds);
}

std::string state_json(const Ledger& ledger) {
    Json drained = Json::array();
    for (const SiteId host : ledger.cluster().hosts())
        if (ledger.occupancy().is_drained(host))
            drained.push_back(host);
    Placement reserved;
    for (const auto& [nspace, reservation] : ledger.reservations())
        for (const Hold& hold : reservation.holds)
            reserved.matches.push_back(
                {top_level, 0, hold.use, 0, hold.site, hold.begin, hold.end});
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

std::string explanation_json(const Cluster& cluster, const Answer& answer) {
    Json json{{"verdict", verdict_of(answer.status)},
              {"reason", answer.placement ? "it fits now" : answer.reason}};
    if (answer.placement)
        json["nodes"] =
            fold(nodes_in_order(cluster, *answer.placement, answer.claim.request.named_nodes));
    const Jobspec* jobspec = answer.claim.jobspec();
    return jobspec ? dump_with(json, "jobspec", to_json(*jobspec)) : dump(json);
}

} // namespace allot::plugin
