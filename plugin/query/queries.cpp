#include "plugin/query/queries.hpp"

#include "attrs/answer.hpp"
#include "attrs/keys.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/rv1.hpp"
#include "matcher/write/slots.hpp"
#include "plugin/query/inventory.hpp"
#include "plugin/query/listings.hpp"
#include "plugin/query/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace allot::plugin {
namespace {

// Keys that PMIx 4's headers lack, or spell otherwise than the Standard does.
constexpr const char* key_capacity_in_bytes = "pmix.strg.caplim";
constexpr const char* key_capacity_in_mebibytes = "pmix.strg.cap";

constexpr std::array<std::string_view, 7> known_qualifiers{
    PMIX_ALLOC_ID,   PMIX_ALLOC_REQ_ID,       PMIX_NSPACE, PMIX_RANK, PMIX_ALLOC_QUEUE,
    PMIX_STORAGE_ID, PMIX_QUERY_REFRESH_CACHE};

/// Empty if it is not there.
std::string qualifier(const Question& question, std::string_view key) {
    const pmix_info_t* info = find_info(question.qualifiers, key);
    if (!info)
        return {};
    return info->value.type == PMIX_STRING ? std::string(trim(read_text(*info)))
                                           : std::to_string(read_integer(*info));
}

/// 0 if no id is given. The bare number is enough to read an allocation.
Number number_in(const Question& question) {
    const std::string id = qualifier(question, PMIX_ALLOC_ID);
    return id.empty() ? 0 : AllocationId::parse(id).number;
}

bool names_an_allocation(const Question& question) {
    return find_info(question.qualifiers, PMIX_ALLOC_ID) ||
           find_info(question.qualifiers, PMIX_ALLOC_REQ_ID);
}

std::string name_in(const Question& question) {
    std::string name = qualifier(question, PMIX_ALLOC_REQ_ID);
    if (name.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM, "it takes PMIX_ALLOC_ID or PMIX_ALLOC_REQ_ID");
    return name;
}

const Allocation& allocation_in(const Question& question) {
    const Ledger& ledger = question.scheduler.ledger();
    const Number number = number_in(question);
    const Allocation* allocation =
        number != 0 ? ledger.find(number)
                    : find_by_name(ledger, name_in(question), qualifier(question, PMIX_NSPACE));
    if (!allocation)
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no such allocation");
    return *allocation;
}

const Cluster& cluster_of(const Question& question) {
    return question.scheduler.ledger().cluster();
}

Info status(const Question& question) {
    if (const Number number = number_in(question))
        return {question.key, status_by_number(question.scheduler, number)};
    return {question.key, status_by_name(question.scheduler, name_in(question),
                                         qualifier(question, PMIX_NSPACE))};
}

Info slots(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    return {question.key,
            slots_json(cluster, slots_of(cluster, allocation_in(question).holding.placement()))};
}

Info resource_set(const Question& question) {
    const Allocation& allocation = allocation_in(question);
    const Terms& terms = allocation.terms;
    std::string text;
    append_rv1(text, cluster_of(question), allocation.holding.placement(),
               {terms.start, terms.end == never ? 0 : terms.end});
    return {question.key, std::move(text)};
}

/// The Standard's default is the caller's allocation, but PMIx does not say who is calling.
Time end_asked_about(const Question& question) {
    if (names_an_allocation(question))
        return allocation_in(question).terms.end;
    const Ledger& ledger = question.scheduler.ledger();
    const std::string nspace = qualifier(question, PMIX_NSPACE);
    const auto own = ledger.of_namespace(nspace.empty() ? std::string(question.nspace) : nspace);
    if (!own.empty())
        return std::ranges::min(own, {}, [](auto* allocation) { return allocation->terms.end; })
            ->terms.end;
    if (!nspace.empty() || ledger.allocations().empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no such allocation");
    if (ledger.allocations().size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM, "it takes PMIX_ALLOC_ID or PMIX_NSPACE");
    return ledger.allocations().begin()->second.terms.end;
}

Info time_remaining(const Question& question) {
    const double left = std::round(end_asked_about(question) - question.scheduler.now());
    return {question.key, static_cast<std::uint32_t>(std::clamp<double>(left, 0, UINT32_MAX))};
}

/// With no id, the nodes are all that the server knows.
Info nodes(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    Placement everything;
    const Allocation* allocation = nullptr;
    if (names_an_allocation(question))
        allocation = &allocation_in(question);
    else
        for (const LocationId host : cluster.hosts())
            everything.matches.push_back(
                {top_level, 0, Use::whole, 0, host, 0, cluster.part({host, 0}).end});

    const Placement& placement = allocation ? allocation->holding.placement() : everything;
    std::map<std::string_view, Resources> by_name;
    for (HostHoldings& held : holdings_of(cluster, placement).hosts)
        by_name[cluster.location(held.host).name] = std::move(held.resources);
    const Terms terms = allocation ? allocation->terms : Terms{};
    InfoArray list;
    for (const std::string& name : nodes_in_order(cluster, placement, terms.node_order)) {
        const Resources& held = by_name[name];
        const IdSet& cpus = terms.hwthreads ? held.threads : held.cpus();
        list.add(PMIX_NODE_INFO, InfoArray{{PMIX_HOSTNAME, name},
                                           {PMIX_ALLOC_NUM_CPUS, std::uint64_t(cpus.size())},
                                           {PMIX_ALLOC_CPU_LIST, cpus.text()},
                                           {ALLOT_GPUS, std::uint64_t(held.gpus.size())}});
    }
    return {question.key, std::move(list)};
}

Info queue_list(const Question& question) {
    std::vector<std::string_view> names;
    for (const Queue& queue : cluster_of(question).queues())
        names.push_back(queue.name);
    return {question.key, fmt::to_string(fmt::join(names, ","))};
}

std::string status_of(const Scheduler& scheduler, const Queue& queue) {
    const auto granted = std::ranges::count_if(scheduler.ledger().allocations(), [&](auto& entry) {
        return entry.second.terms.queue == queue.name;
    });
    const auto pending = std::ranges::count_if(scheduler.waiters().all(), [&](Ticket ticket) {
        return scheduler.waiters().at(ticket).queue == &queue;
    });
    std::string text = fmt::format("{} granted, {} pending", granted, pending);
    if (queue.is_default)
        text += "; the default";
    if (!queue.nodes.always_holds())
        text += "; nodes: " + to_text(queue.nodes);
    for (const auto& [limit, name] : {std::pair{queue.max_nodes, "max_nodes"},
                                      {queue.max_cores, "max_cores"},
                                      {queue.max_gpus, "max_gpus"}})
        if (limit != 0)
            text += fmt::format("; {} {}", name, limit);
    if (queue.max_seconds != 0)
        text += "; max_time " + format_duration(queue.max_seconds);
    return text;
}

/// The Standard gives one queue's status as text, and OpenPMIx every queue's as an array.
Info queue_status(const Question& question) {
    if (const std::string name = qualifier(question, PMIX_ALLOC_QUEUE); !name.empty()) {
        if (const Queue* queue = find_queue(cluster_of(question), name))
            return {question.key, status_of(question.scheduler, *queue)};
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no queue " + quote(name));
    }
    InfoArray all;
    for (const Queue& queue : cluster_of(question).queues())
        all.add(queue.name, status_of(question.scheduler, queue));
    return {question.key, std::move(all)};
}

/// The storage pools at or below PMIX_STORAGE_ID, which is a path or the name of a node or rack.
std::vector<Vertex> storage_in(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    const std::string id = qualifier(question, PMIX_STORAGE_ID);
    std::optional<Vertex> top = id.empty() ? Vertex{} : cluster.find_path(id);
    if (const std::optional<LocationId> location = cluster.find_location(id); location && !top)
        top = {*location, 0};

    std::vector<Vertex> pools;
    if (top) {
        const LocationId end =
            top->part == 0 ? cluster.location(top->location).end : top->location + 1;
        for (LocationId location = top->location; location < end; ++location) {
            const std::vector<Part>& parts = cluster.layout_of(location).parts;
            for (PartId part = top->part; part < parts[top->part].end; ++part)
                if (parts[part].type == cluster.known().ssd && !cluster.is_down({location, part}))
                    pools.push_back({location, part});
        }
    }
    if (pools.empty() && !id.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no storage " + quote(id));
    return pools;
}

Info storage_list(const Question& question) {
    std::vector<std::string> paths;
    for (const Vertex pool : storage_in(question))
        paths.push_back(cluster_of(question).path(pool));
    return {question.key, fmt::to_string(fmt::join(paths, ","))};
}

Info storage_capacity(const Question& question) {
    const bool used = question.key == PMIX_STORAGE_CAPACITY_USED;
    const Occupancy& occupancy = question.scheduler.ledger().occupancy();
    double bytes = 0;
    for (const Vertex pool : storage_in(question))
        bytes += cluster_of(question).part(pool).size - (used ? occupancy.left_in_pool(pool) : 0);
    if (question.key == key_capacity_in_mebibytes)
        return {question.key, static_cast<std::uint64_t>(bytes / mebibyte)};
    return {question.key, bytes};
}

Info supported_keys(const Question& question) {
    std::vector<std::string_view> keys = query_keys();
    for (const std::string_view key : split(question.host_keys, ','))
        if (!key.empty() && !is_query_key(key))
            keys.push_back(key);
    return {question.key, fmt::to_string(fmt::join(keys, ","))};
}

Info inventory(const Question& question) {
    return {question.key, inventory_json(question.scheduler.ledger())};
}

Info list(const Question& question) {
    return {question.key, list_json(question.scheduler, number_in(question))};
}

Info state(const Question& question) {
    return {question.key, state_json(question.scheduler.ledger())};
}

struct Handler {
    std::string_view key;
    Info (*answer)(const Question&);
};

constexpr std::array<Handler, 16> handlers{{
    {PMIX_QUERY_ALLOC_STATUS, status},
    {PMIX_TIME_REMAINING, time_remaining},
    {key_query_allocation, nodes},
    {PMIX_QUERY_QUEUE_LIST, queue_list},
    {PMIX_QUERY_QUEUE_STATUS, queue_status},
    {PMIX_QUERY_SUPPORTED_KEYS, supported_keys},
    {PMIX_QUERY_STORAGE_LIST, storage_list},
    {key_capacity_in_mebibytes, storage_capacity},
    {key_capacity_in_bytes, storage_capacity},
    {PMIX_STORAGE_CAPACITY_USED, storage_capacity},
    {ALLOT_QUERY_EXPLAIN, nullptr},
    {ALLOT_QUERY_SLOTS, slots},
    {ALLOT_QUERY_R, resource_set},
    {ALLOT_QUERY_INVENTORY, inventory},
    {ALLOT_QUERY_LIST, list},
    {ALLOT_QUERY_STATE, state},
}};

} // namespace

bool is_query_key(std::string_view key) {
    return std::ranges::count(handlers, key, &Handler::key) != 0;
}

std::vector<std::string_view> query_keys() {
    std::vector<std::string_view> keys;
    std::ranges::transform(handlers, std::back_inserter(keys), &Handler::key);
    return keys;
}

Info answer_query(const Question& question) {
    const auto handler = std::ranges::find(handlers, question.key, &Handler::key);
    if (handler == handlers.end() || !handler->answer)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "there is no such query");
    for (const pmix_info_t& info : question.qualifiers)
        if (is_required(info) && std::ranges::count(known_qualifiers, key_of(info)) == 0)
            throw Refusal(PMIX_ERR_NOT_SUPPORTED, "there is no qualifier " + quote(key_of(info)));
    try {
        return handler->answer(question);
    } catch (const InputError& error) {
        throw Refusal(PMIX_ERR_BAD_PARAM, error.what());
    }
}

} // namespace allot::plugin
