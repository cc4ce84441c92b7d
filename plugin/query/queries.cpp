#include "plugin/query/queries.hpp"

#include "attrs/answer.hpp"
#include "attrs/keys.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/rv1.hpp"
#include "matcher/write/slots.hpp"
#include "plugin/query/devices.hpp"
#include "plugin/query/inventory.hpp"
#include "plugin/query/links.hpp"
#include "plugin/query/listings.hpp"
#include "plugin/query/status.hpp"
#include "plugin/query/storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace allot::plugin {
namespace {

// Keys that PMIx 4's headers lack.
constexpr const char* key_property = "pmix.alloc.property";     // PMIX_ALLOC_PROPERTY
constexpr const char* key_releasable = "pmix.alloc.releasable"; // PMIX_ALLOC_RELEASABLE
constexpr const char* key_sequence = "pmix.alloc.seq";          // PMIX_ALLOC_SEQUENCE
constexpr const char* key_block_name = "pmix.resblkname";       // PMIX_RESOURCE_BLOCK_NAME
constexpr pmix_data_type_t resource_unit_type = 72;             // PMIX_RESOURCE_UNIT

RequestStatus status_asked_for(const Question& question) {
    if (const Number number = number_in(question))
        return status_by_number(question.scheduler, number);
    return status_by_name(question.scheduler, name_in(question), qualifier(question, PMIX_NSPACE));
}

Info status(const Question& question) {
    return {question.key, status_asked_for(question).text};
}

Info slots(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    return {question.key,
            slots_json(cluster, slots_of(cluster, allocation_in(question).holding.placement()))};
}

Info links(const Question& question) {
    return {question.key, links_json(cluster_of(question), allocation_in(question).holding)};
}

Info resource_set(const Question& question) {
    const Allocation& allocation = allocation_in(question);
    const Terms& terms = allocation.terms;
    const Time end = question.scheduler.ledger().end_of(allocation);
    std::string text;
    append_rv1(text, cluster_of(question), allocation.holding.placement(),
               {terms.start, end == never ? 0 : end});
    return {question.key, std::move(text)};
}

/// The Standard's default is the caller's allocation, but PMIx does not say who is calling.
Time end_asked_about(const Question& question) {
    const Ledger& ledger = question.scheduler.ledger();
    const auto end_of = [&ledger](const Allocation* one) { return ledger.end_of(*one); };
    if (names_an_allocation(question))
        return end_of(&allocation_in(question));
    const std::string nspace = qualifier(question, PMIX_NSPACE);
    const auto own = ledger.of_namespace(nspace.empty() ? std::string(question.nspace) : nspace);
    if (!own.empty())
        return end_of(std::ranges::min(own, {}, end_of));
    // A job's launch cores have no end worth asking about.
    std::vector<Time> ends;
    for (const auto& [number, allocation] : ledger.allocations()) {
        if (!allocation.terms.launch)
            ends.push_back(end_of(&allocation));
        if (ends.size() > 1)
            break;
    }
    if (!nspace.empty() || ends.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no such allocation");
    if (ends.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM, "it takes PMIX_ALLOC_ID or PMIX_NSPACE");
    return ends.front();
}

std::uint32_t seconds_until(const Question& question, Time end) {
    end = std::min(end, question.scheduler.ledger().configuration().expiration);
    return static_cast<std::uint32_t>(
        std::clamp<double>(std::round(end - question.scheduler.now()), 0, UINT32_MAX));
}

Info time_remaining(const Question& question) {
    return {question.key, seconds_until(question, end_asked_about(question))};
}

/// With no id, the nodes are all that the server knows.
Info nodes(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    const Allocation* allocation =
        names_an_allocation(question) ? &allocation_in(question) : nullptr;
    Placement everything;
    if (!allocation)
        for (const LocationId host : cluster.hosts())
            if (!cluster.kind_of(host).down)
                everything.matches.push_back(
                    {top_level, 0, Use::whole, 0, host, 0, cluster.part({host, 0}).end});

    const Holding holding = allocation ? allocation->holding : Holding(cluster, everything);
    const bool hwthreads = allocation && allocation->terms.hwthreads;
    InfoArray list;
    for (const GrantedHost& host : holding.hosts()) {
        const std::string& name = cluster.location(host.host).name;
        const HostResources& held = *host.resources;
        const IdSet& cpus = hwthreads ? held.threads : held.cpus();
        list.add(PMIX_NODE_INFO, InfoArray{{PMIX_HOSTNAME, name},
                                           {PMIX_ALLOC_NUM_CPUS, std::uint64_t(cpus.size())},
                                           {PMIX_ALLOC_CPU_LIST, cpus.text()},
                                           {ALLOT_GPUS, std::uint64_t(held.gpus.size())}});
    }
    return {question.key, std::move(list)};
}

Info queue_list(const Question& question) {
    std::vector<std::string_view> names;
    for (const Queue& queue : question.scheduler.ledger().configuration().queues)
        names.push_back(queue.name);
    return {question.key, joined(names, ",")};
}

std::string status_of(const Scheduler& scheduler, const Queue& queue) {
    const auto granted = std::ranges::count_if(scheduler.ledger().allocations(), [&](auto& entry) {
        return entry.second.terms.queue == queue.name;
    });
    const auto pending = std::ranges::count_if(scheduler.waiters().all(), [&](const auto& entry) {
        return scheduler.waiters().at(entry.second).queue == &queue;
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
        if (const Queue* queue = find_queue(question.scheduler.ledger().configuration(), name))
            return {question.key, status_of(question.scheduler, *queue)};
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no queue " + quote(name));
    }
    InfoArray all;
    for (const Queue& queue : question.scheduler.ledger().configuration().queues)
        all.add(queue.name, status_of(question.scheduler, queue));
    return {question.key, std::move(all)};
}

Info allocation_ids(const Question& question) {
    InfoArray ids;
    for (const auto& entry : question.scheduler.ledger().allocations())
        ids.add(PMIX_ALLOC_ID, std::to_string(entry.first));
    return {question.key, std::move(ids)};
}

Info properties(const Question& question) {
    const Terms& terms = allocation_in(question).terms;
    const auto all = std::make_shared<InfoArray>(
        InfoArray{{key_releasable, true},
                  {PMIX_SESSION_ID, static_cast<std::uint32_t>(terms.number)},
                  {PMIX_NSPACE, terms.owner.nspace},
                  {PMIX_USERID, std::uint32_t{terms.owner.uid}},
                  {PMIX_TIME_REMAINING, seconds_until(question, terms.end)},
                  {key_sequence, static_cast<std::uint32_t>(terms.number)},
                  {key_share, terms.shared},
                  {key_preemptible, terms.preemptible},
                  {ALLOT_PRIORITY, terms.priority},
                  {ALLOT_ELASTIC, !terms.elastic.empty()},
                  {ALLOT_EPHEMERAL, terms.ephemeral}});
    if (!terms.name.empty())
        all->add(PMIX_ALLOC_REQ_ID, terms.name);
    if (!terms.queue.empty())
        all->add(PMIX_ALLOC_QUEUE, terms.queue);
    const std::string wanted = qualifier(question, key_property);
    if (wanted.empty())
        return {question.key, *all};
    if (const pmix_info_t* property = find_info(*all, wanted))
        return {question.key, InfoArray{{wanted, property->value, all}}};
    throw Refusal(PMIX_ERR_NOT_FOUND, "the allocation has no property " + quote(wanted));
}

/// With no id, each core that nobody holds could be a slot.
Info available_slots(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    std::int64_t count = 0;
    if (names_an_allocation(question))
        count =
            std::ssize(question.scheduler.steps().idle_slots(cluster, allocation_in(question), ""));
    else if (cluster.known().core != no_type)
        count = question.scheduler.ledger().occupancy().free_in(0, cluster.known().core);
    return {question.key, static_cast<std::uint32_t>(count)};
}

Info smallest_unit(const Question& question) {
    return {question.key,
            InfoArray{{PMIX_ALLOC_NUM_CPUS, std::uint64_t{1}},
                      {ALLOT_HWTHREADS, cluster_of(question).known().hwthread != no_type}}};
}

Info block_names(const Question& question) {
    const auto names =
        std::make_shared<std::vector<std::string>>(question.scheduler.ledger().blocks().names());
    std::vector<char*> pointers;
    for (std::string& name : *names)
        pointers.push_back(name.data());
    return array_info(question.key, PMIX_STRING, std::move(pointers), names);
}

Info block_definition(const Question& question) {
    const std::string name = qualifier(question, key_block_name);
    if (name.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM, "it takes PMIX_RESOURCE_BLOCK_NAME");
    const Block& block = question.scheduler.ledger().blocks().at(name);
    return can_send(resource_unit_type)
               ? array_info(question.key, resource_unit_type, block.units())
               : Info{question.key, block.text()};
}

Info supported_keys(const Question& question) {
    std::vector<std::string_view> keys;
    std::ranges::transform(query_table(), std::back_inserter(keys), &QueryRow::key);
    for (const std::string_view key : split(question.host_keys, ','))
        if (!key.empty() && !is_query_key(key))
            keys.push_back(key);
    return {question.key, joined(keys, ",")};
}

Info inventory(const Question& question) {
    return {question.key, inventory_json(question.scheduler.ledger())};
}

Info list(const Question& question) {
    if (!names_an_allocation(question))
        return {question.key, list_json(question.scheduler)};
    std::optional<RequestStatus> outcome;
    try {
        outcome = status_asked_for(question);
    } catch (const Refusal&) {
        // What is not known has an empty listing.
    }
    return {question.key, list_json(question.scheduler, outcome)};
}

Info state(const Question& question) {
    return {question.key, state_json(question.scheduler.ledger())};
}

#define AN_ID PMIX_ALLOC_ID "," PMIX_SESSION_ID "," PMIX_ALLOC_REQ_ID "," PMIX_NSPACE
#define A_DEVICE PMIX_HOSTNAME "," PMIX_DEVICE_TYPE "," PMIX_DEVICE_ID

// clang-format off
constexpr auto handlers = std::to_array<QueryRow>({
    {PMIX_QUERY_ALLOC_STATUS, status, AN_ID,
     "`PMIX_QUERY_ALLOC_STATUS`", "an id",
     "Text that starts with `pending`, `granted`, `refused`, `released` or `expired`, then the "
     "reason. A waiter's has an estimated start where time limits allow one."},
    {PMIX_TIME_REMAINING, time_remaining, AN_ID,
     "`PMIX_TIME_REMAINING`", "an id, or `PMIX_NSPACE`",
     "Seconds, as `uint32_t`; its largest value if there is no limit."},
    {key_query_allocation, nodes, AN_ID,
     "`PMIX_QUERY_ALLOCATION`", "an id, or none for all nodes",
     "An array with a `PMIX_NODE_INFO` for each node: `PMIX_HOSTNAME`, `PMIX_ALLOC_NUM_CPUS`, "
     "`PMIX_ALLOC_CPU_LIST` and `allot.gpus`."},
    {"pmix.query.alloc.ids", allocation_ids, "",
     "`PMIX_QUERY_ALLOC_IDS`", "",
     "An array with a bare `PMIX_ALLOC_ID` for each allocation."},
    {"pmix.query.alloc.prop", properties, AN_ID ",pmix.alloc.property",
     "`PMIX_QUERY_ALLOC_PROPERTIES`", "an id; `PMIX_ALLOC_PROPERTY` for one only",
     "An array of `PMIX_ALLOC_RELEASABLE`, `PMIX_SESSION_ID`, `PMIX_NSPACE`, `PMIX_USERID`, "
     "`PMIX_TIME_REMAINING`, `PMIX_ALLOC_SEQUENCE`, `PMIX_ALLOC_SHARE`, "
     "`PMIX_ALLOC_PREEMPTIBLE`, `allot.priority`, `allot.elastic`, `allot.ephemeral`, and any "
     "`PMIX_ALLOC_REQ_ID` and `PMIX_ALLOC_QUEUE`."},
    {"pmix.qry.aslots", available_slots, AN_ID,
     "`PMIX_QUERY_AVAILABLE_SLOTS`", "an id, or none",
     "As `uint32_t`: the allocation's idle slots, or with no id the cluster's free cores."},
    {"pmix.qry.minau", smallest_unit, "",
     "`PMIX_QUERY_MIN_ALLOC_UNIT`", "",
     "An array: `PMIX_ALLOC_NUM_CPUS` is 1, and `allot.hwthreads` says whether that can be a "
     "hardware thread."},
    {"pmix.qry.resblks", block_names, "",
     "`PMIX_QUERY_RES_BLOCKS`", "",
     "An array of the blocks' names."},
    {"pmix.qry.resdef", block_definition, key_block_name,
     "`PMIX_QUERY_RES_BLOCK_DEF`", "`PMIX_RESOURCE_BLOCK_NAME`",
     "An array of `pmix_resource_unit_t`. A server whose libpmix lacks that type gives text: "
     "`core=4,gpu=1`."},
    {PMIX_AVAIL_PHYS_MEMORY, node_memory, PMIX_HOSTNAME,
     "`PMIX_AVAIL_PHYS_MEMORY`", "a node",
     "All its memory, in bytes, as `uint64_t`."},
    {"pmix.qry.dev", devices, A_DEVICE,
     "`PMIX_QUERY_DEVICES`", "a node, and devices",
     "An array of `pmix_device_t`: its GPUs, NICs and drives. The server needs libpmix 6 or "
     "later."},
    {PMIX_DEVICE_DISTANCES, device_distances, A_DEVICE "," PMIX_CPUSET,
     "`PMIX_DEVICE_DISTANCES`", "a node, and devices; `PMIX_CPUSET` as text",
     "An array of `pmix_device_distance_t`. A distance is the number of levels from a core up to "
     "the first vertex that also contains the device. The cores are those of the OS's CPU "
     "numbers in `PMIX_CPUSET`, or all."},
    {PMIX_FABRIC_DEVICES, fabric_devices, A_DEVICE,
     "`PMIX_FABRIC_DEVICES`", "a node, and devices",
     "An array with a `PMIX_FABRIC_DEVICE` for each NIC: `PMIX_DEVICE_ID`, "
     "`PMIX_FABRIC_DEVICE_NAME`, and the next two where known."},
    {PMIX_FABRIC_DEVICE_TYPE, fabric_device_property, A_DEVICE,
     "`PMIX_FABRIC_DEVICE_TYPE`", "a node, and devices",
     "The first such NIC's fabric, such as `infiniband`."},
    {PMIX_FABRIC_DEVICE_SPEED, fabric_device_property, A_DEVICE,
     "`PMIX_FABRIC_DEVICE_SPEED`", "a node, and devices",
     "Its bits per second, as `size_t`."},
    {PMIX_QUERY_QUEUE_LIST, queue_list, "",
     "`PMIX_QUERY_QUEUE_LIST`", "",
     "Names, with commas."},
    {PMIX_QUERY_QUEUE_STATUS, queue_status, PMIX_ALLOC_QUEUE,
     "`PMIX_QUERY_QUEUE_STATUS`", "`PMIX_ALLOC_QUEUE`, or none",
     "That queue's load and limits as text, or an array of them for all."},
    {PMIX_QUERY_STORAGE_LIST, storage_list, PMIX_STORAGE_ID,
     "`PMIX_QUERY_STORAGE_LIST`", "`PMIX_STORAGE_ID`, or none",
     "The paths of the storage pools, with commas. The id is such a path, or the name of a node "
     "or rack."},
    {key_capacity_in_bytes, storage_capacity, PMIX_STORAGE_ID,
     "`PMIX_STORAGE_CAPACITY_LIMIT`", "the same",
     "Their size in bytes, as `double`."},
    {key_capacity_in_mebibytes, storage_capacity, PMIX_STORAGE_ID,
     "the same in OpenPMIx's headers", "the same",
     "Their size in MiB, as `uint64_t`."},
    {PMIX_STORAGE_CAPACITY_USED, storage_capacity, PMIX_STORAGE_ID,
     "`PMIX_STORAGE_CAPACITY_USED`", "the same",
     "The bytes that allocations hold, as `double`."},
    {PMIX_QUERY_SUPPORTED_KEYS, supported_keys, "",
     "`PMIX_QUERY_SUPPORTED_KEYS`", "",
     "The keys of this table and the host's own, with commas."},
    {ALLOT_QUERY_EXPLAIN, nullptr, "",
     "`ALLOT_QUERY_EXPLAIN`", "a new request's attributes",
     "JSON: its `verdict`, its PMIx `status`, the `reason`, its `jobspec`, and the `nodes` that "
     "it would get. Nothing is allocated."},
    {ALLOT_QUERY_SLOTS, slots, AN_ID,
     "`ALLOT_QUERY_SLOTS`", "an id",
     "JSON: for each slot its `label`, `node`, `cpus`, `cpuset` (OS numbers, for `taskset -c`), "
     "`gpus` and `memory_mib`, and where they apply `storage_mib`, `numa` (logical indexes), "
     "`nics` (names), `gpu_shares` (by card), and [`gpu_uuids`, `gpu_vendor` and "
     "`gpu_devices`](gpus.md#what-a-process-sees)."},
    {ALLOT_QUERY_LINKS, links, AN_ID,
     "`ALLOT_QUERY_LINKS`", "an id",
     "JSON: `linked`, `hops` and `bandwidth_mbit_s` of the worst route between its `nodes`, and "
     "between the GPUs of each of its `slots`. What is unknown, or has no route, is null."},
    {ALLOT_QUERY_R, resource_set, AN_ID,
     "`ALLOT_QUERY_R`", "an id",
     "JSON: R version 1 (Flux RFC 20)."},
    {ALLOT_QUERY_INVENTORY, inventory, "",
     "`ALLOT_QUERY_INVENTORY`", "",
     "JSON: [each kind of node](#the-inventory)."},
    {ALLOT_QUERY_LIST, list, AN_ID,
     "`ALLOT_QUERY_LIST`", "an id, or none",
     "JSON: `allocations`, `waiting` requests and `drained` nodes, and with an id the request's "
     "`outcome`. `allot.h` lists the members."},
    {ALLOT_QUERY_STATE, state, "",
     "`ALLOT_QUERY_STATE`", "",
     "For `allot show` alone; its form may change."},
});
// clang-format on

/// These may be marked as required beside any key.
constexpr std::string_view common_qualifiers =
    PMIX_QUERY_REFRESH_CACHE "," PMIX_QUERY_SUPPORTED_QUALIFIERS "," PMIX_RANK "," PMIX_ALLOC_QUEUE
                             "," PMIX_STORAGE_ID "," AN_ID;

#undef AN_ID
#undef A_DEVICE

bool is_listed(std::string_view key, std::string_view list) {
    return std::ranges::count(split(list, ','), key) != 0;
}

/// PMIx's tools crash on an empty string, so the list always has the qualifier that asked for it.
Info supported_qualifiers(const QueryRow& handler) {
    return {handler.key,
            fmt::format("{}{}{}", handler.qualifiers, handler.qualifiers.empty() ? "" : ",",
                        PMIX_QUERY_SUPPORTED_QUALIFIERS)};
}

} // namespace

bool is_query_key(std::string_view key) {
    return std::ranges::count(handlers, key, &QueryRow::key) != 0;
}

std::span<const QueryRow> query_table() {
    return handlers;
}

Info answer_query(const Question& question) {
    const auto handler = std::ranges::find(handlers, question.key, &QueryRow::key);
    if (handler == handlers.end() || !handler->answer)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "there is no such query");
    for (const pmix_info_t& info : question.qualifiers)
        if (is_required(info) && !is_listed(key_of(info), handler->qualifiers) &&
            !is_listed(key_of(info), common_qualifiers))
            throw Refusal(PMIX_ERR_NOT_SUPPORTED, "there is no qualifier " + quote(key_of(info)));
    try {
        const pmix_info_t* lists = find_info(question.qualifiers, PMIX_QUERY_SUPPORTED_QUALIFIERS);
        return lists && read_flag(*lists) ? supported_qualifiers(*handler)
                                          : handler->answer(question);
    } catch (const InputError& error) {
        throw Refusal(PMIX_ERR_BAD_PARAM, error.what());
    }
}

} // namespace allot::plugin
