#include "attrs/table.hpp"

#include "attrs/array_reader.hpp"
#include "attrs/keys.hpp"
#include "attrs/lists.hpp"
#include "attrs/refusal.hpp"
#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::attrs {
namespace {

/// Arrays under allot.slot or allot.nodes in any one array.
constexpr std::size_t max_nested_arrays = 10'000;
constexpr std::size_t max_properties = 100;

template <auto field, auto read>
void term(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.top.*field, read(info));
}

template <auto field, auto read>
void value(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.level.*field, read(info));
}

template <auto field, auto read>
void list(ArrayReader& reader, const pmix_info_t& info) {
    auto entries = read(info, reader.reading);
    if (entries.empty())
        throw InputError("is empty");
    reader.give(reader.level.*field, std::move(entries));
}

template <auto arrays>
void nested(ArrayReader& reader, const pmix_info_t& info) {
    if ((reader.*arrays).size() == max_nested_arrays)
        throw InputError(fmt::format("is repeated more than {} times", max_nested_arrays));
    (reader.*arrays).push_back(read_infos(info));
}

void exclude(ArrayReader& reader, const pmix_info_t& info) {
    const std::vector<std::string> names = read_hosts(info, reader.reading);
    std::vector<std::string>& excluded = reader.accumulate(reader.level.excluded);
    excluded.insert(excluded.end(), names.begin(), names.end());
}

void require(ArrayReader& reader, const pmix_info_t& info) {
    Constraint constraint = parse_constraint(read_text(info));
    reader.reading.budget.spend(constraint);
    reader.accumulate(reader.level.required).push_back(std::move(constraint));
}

/// An image is a property of nodes like any other.
void image(ArrayReader& reader, const pmix_info_t& info) {
    Constraint constraint{.op = Constraint::Op::properties, .values = {"image=" + read_name(info)}};
    reader.reading.budget.spend(constraint);
    reader.accumulate(reader.level.required).push_back(std::move(constraint));
}

void resource(ArrayReader& reader, const pmix_info_t& info) {
    std::vector<PoolDraw>& draws = reader.accumulate(reader.level.pools);
    const Cluster* cluster = reader.reading.context.cluster;
    for (const PoolAmount& wanted : parse_pool_amounts(read_text(info))) {
        const auto same = std::ranges::find(draws, wanted.type,
                                            [](const PoolDraw& draw) { return draw.wanted.type; });
        if (same == draws.end())
            draws.push_back(cluster ? draw_on(*cluster, wanted) : PoolDraw{wanted});
        else if (same->wanted != wanted)
            throw InputError(fmt::format("has two amounts of {}", quote(wanted.type)));
        if (draws.size() > max_types)
            throw InputError(fmt::format("names more than {} types", max_types));
    }
}

void property(ArrayReader& reader, const pmix_info_t& info) {
    const std::string edit = read_name(info);
    const bool removes = edit.starts_with('^');
    check_plain_property(edit.substr(removes ? 1 : 0));
    if (removes && edit.find('=') != std::string::npos)
        throw InputError("a property is removed by its name alone");
    std::vector<std::string>& edits = reader.accumulate(reader.top.properties);
    if (edits.size() == max_properties)
        throw InputError(fmt::format("is repeated more than {} times", max_properties));
    edits.push_back(edit);
}

void begin(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.top.begin, read_begin_time(info, reader.reading.context.now));
}

/// For a flag that asks for what allot always does.
void always(ArrayReader& reader, const pmix_info_t& info) {
    if (!read_flag(info))
        reader.pass_over(info);
}

/// The kinds are MPI 4.1's, such as "system" and "cuda:device".
void host_memory(ArrayReader& reader, const pmix_info_t& info) {
    const std::string kinds = lower_case(read_text(info));
    for (const std::string_view kind : split(kinds, ',')) {
        if (kind != "system" && kind != "mpi" && !kind.starts_with("mpi:") &&
            !kind.ends_with(":host")) {
            throw Refusal(
                PMIX_ERR_NOT_SUPPORTED,
                Reason::format("{}: {} is not the host's memory; ask for a GPU's memory with {}",
                               Mention{reader.current->key}, quote(kind),
                               Mention{ALLOT_GPU_REQUIRES}));
        }
    }
}

void fabric(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.level.fabric, true);
    ArrayReader{reader.directive, Place::fabric, reader.reading, reader.top, reader.level}.read(
        read_infos(info));
}

using namespace directives;

constexpr SetOf top{Place::request};
constexpr SetOf of_nodes{Place::request, Place::nodes};
constexpr SetOf of_slots{Place::request, Place::nodes, Place::slot};
constexpr SetOf of_fabric{Place::request, Place::nodes, Place::fabric};

#define STANDARD(macro) #macro, macro
#define OWN(key) key, key

// clang-format off
constexpr auto table = std::to_array<Attribute>({
    {Topic::nodes, STANDARD(PMIX_ALLOC_NUM_NODES), types::count, counting, of_nodes,
     value<&Level::node_count, read_count>,
     "So many nodes, or [a range](#a-range-of-nodes). They are whole, unless CPUs or slots are "
     "named too.",
     {.flags = "-N,--nodes", .value = "N", .keyword = "nodes",
      .help = "Nodes, whole unless CPUs or slots are named; 4-16 is at least 4, more if free",
      .part_help = "So many nodes"}},
    {Topic::nodes, STANDARD(PMIX_ALLOC_NODE_LIST), types::hosts, naming, of_nodes,
     list<&Level::nodes, read_hosts>,
     "These nodes, in this order. With a smaller `PMIX_ALLOC_NUM_NODES`, any of them.",
     {.flags = "-w,--nodelist", .value = "HOSTS", .keyword = "hosts",
      .help = "These nodes, or with a smaller count any of them",
      .part_help = "These nodes, or a part of these"}},
    {Topic::nodes, STANDARD(PMIX_HOST), types::hosts, naming, of_nodes,
     list<&Level::nodes, read_hosts>,
     "The same."},
    {Topic::nodes, STANDARD(PMIX_HOSTFILE), types::text, naming, of_nodes,
     list<&Level::nodes, read_hostfile>,
     "The same, from [a hostfile](#hostfiles)."},
    {Topic::nodes, "PMIX_ALLOC_EXCLUDE", key_exclude, types::hosts, asking, of_nodes, exclude,
     "None of these nodes. Repeats add up.",
     {.flags = "-x,--exclude", .value = "HOSTS", .keyword = "exclude",
      .help = "None of these nodes"}},
    {Topic::nodes, OWN(ALLOT_REQUIRES), types::text, asking, of_nodes, require,
     "A [constraint](jobspec.md#constraints) on every node: `gpus=4 and not host:n3`. Repeats "
     "add up.",
     {.flags = "--requires", .value = "TEXT", .keyword = "requires",
      .help = "A node constraint: 'gpus=4 and not host:n3'"}},
    {Topic::nodes, "PMIX_ALLOC_IMAGE", "pmix.alloc.image", types::name, asking, of_nodes, image,
     "Only nodes with the property `image=NAME`. allot installs no image."},
    {Topic::nodes, OWN(ALLOT_EXCLUSIVE), types::flag, asking, of_nodes,
     value<&Level::exclusive, read_flag>,
     "True holds nodes whole even with slots. False shares them even without, and takes one CPU "
     "on each.",
     {.flags = "--exclusive", .keyword = "exclusive",
      .help = "Hold the nodes whole, even with slots"}},
    {Topic::nodes, OWN(ALLOT_WITHIN), types::name, asking, top, term<&TopLevel::within, read_type>,
     "A type, such as `rack` or `numa`: everything lies in one of them.",
     {.flags = "--within", .value = "TYPE", .keyword = "within",
      .help = "All in one of these, such as rack or numa"}},
    {Topic::nodes, OWN(ALLOT_SPREAD), types::name, asking, top, term<&TopLevel::spread, read_type>,
     "A type: each node lies in a different one. For `node` and the types inside it, each slot "
     "does.",
     {.flags = "--spread", .value = "TYPE", .keyword = "spread",
      .help = "Each node in a different one of these"}},
    {Topic::nodes, OWN(ALLOT_NEAR), types::name, asking, top, term<&TopLevel::near, read_type>,
     "A type, such as `switch`: use as few of them as can be had now. It never causes a wait.",
     {.flags = "--near", .value = "TYPE", .keyword = "near",
      .help = "As few of these as can be had now, such as switch"}},
    {Topic::nodes, OWN(ALLOT_MAX_HOPS), types::number, asking, top,
     term<&TopLevel::max_hops, read_natural>,
     "No two nodes have more switches than this between them.",
     {.flags = "--max-hops", .value = "N", .keyword = "max_hops",
      .help = "The most switches between any two nodes"}},

    {Topic::slots, STANDARD(PMIX_ALLOC_NUM_CPUS), types::number, counting, of_nodes,
     value<&Level::cpu_count, read_positive>,
     "CPUs in all.",
     {.flags = "--cpus", .value = "N", .keyword = "cpus", .help = "CPUs in all",
      .part_help = "So many CPUs", .part_flags = "-c,--cpus"}},
    {Topic::slots, STANDARD(PMIX_ALLOC_NUM_CPU_LIST), types::list, counting, of_nodes,
     list<&Level::cpus_on_node, read_cpu_counts>,
     "CPUs on each node: `4,4,2` or `4(x2),2`. A single entry serves every node."},
    {Topic::slots, STANDARD(PMIX_ALLOC_CPU_LIST), types::list, counting, of_nodes,
     list<&Level::cpu_lists, read_cpu_lists>,
     "These very CPUs on each node: `0-3;8,10`. A single entry serves every node.",
     {.flags = "--cpu-list", .value = "LIST", .keyword = "cpu_list",
      .help = "These very CPUs on each node: '0-3;8,10'",
      .part_help = "These very CPUs on each node: '0-3;8,10'"}},
    {Topic::slots, OWN(ALLOT_HWTHREADS), types::flag, counting, of_nodes,
     value<&Level::hwthreads, read_flag>,
     "CPUs are hardware threads, here and in the answer.",
     {.flags = "--hwthreads", .keyword = "hwthreads",
      .help = "Count hardware threads, not cores"}},
    {Topic::slots, STANDARD(PMIX_NUM_SLOTS), types::count, counting_slots, of_slots,
     value<&Level::slot_count, read_count>,
     "Slots in all. Only inside `allot.slot` may it be a range.",
     {.flags = "-n,--slots,--ntasks", .value = "N", .keyword = "slots",
      .help = "Slots in all, one for each process", .part_help = "So many slots"}},
    {Topic::slots, STANDARD(PMIX_CPUS_PER_PROC), types::count, asking, of_slots,
     value<&Level::cpus_per_slot, read_count>,
     "CPUs for each slot.",
     {.flags = "-c,--cpus-per-slot", .value = "N", .keyword = "cores",
      .help = "CPUs for each slot; 4+ is at least 4"}},
    {Topic::slots, STANDARD(PMIX_ALLOC_MEM_SIZE), types::size, asking, of_slots,
     value<&Level::memory, read_memory>,
     "Memory for each slot. The text `all` gives each slot an equal part of all its node's "
     "memory, and 0 holds none.",
     {.flags = "--mem", .value = "SIZE", .keyword = "memory",
      .help = "Memory for each slot: 4G, a number of MiB, or all"}},
    {Topic::slots, "PMIX_MEM_ALLOC_KIND", "pmix.alloc.mkind", types::text, asking, of_slots,
     host_memory,
     "Accepted if every kind is the host's memory: `system`, `mpi` or one that ends in `:host`. "
     "For a GPU's memory, use `allot.gpu_requires`."},
    {Topic::slots, OWN(ALLOT_GPUS), types::gpus, asking, of_slots, value<&Level::gpus, read_gpus>,
     "GPUs for each slot, or a share of one.",
     {.flags = "-g,--gpus-per-slot", .value = "N", .keyword = "gpus",
      .help = "GPUs for each slot: 2, a100:2 for one model, or a share such as 0.25"}},
    {Topic::slots, OWN(ALLOT_GPU_REQUIRES), types::text, asking, of_slots,
     value<&Level::gpu_constraint, read_gpu_constraint>,
     "A [constraint](jobspec.md) on each GPU: `memory>=40G and vendor=nvidia`. It may have 100 "
     "terms and 1,024 bytes.",
     {.flags = "--gpu-requires", .value = "TEXT", .keyword = "gpu_requires",
      .help = "A constraint on each GPU: 'memory>=40G'"}},
    {Topic::slots, OWN(ALLOT_GPUS_LINKED), types::flag, asking, top,
     term<&TopLevel::gpus_linked, read_flag>,
     "A slot's GPUs must all reach each other over NVLink, xGMI or Xe Link, through switches too. "
     "Without it, that is only a preference.",
     {.flags = "--gpus-linked", .keyword = "gpus_linked",
      .help = "Only GPUs that are linked within each slot, as by NVLink"}},
    {Topic::slots, OWN(ALLOT_RESOURCE), types::text, asking, of_slots, resource,
     "So much of [a pool](hardware.md#licences-and-other-pools) for each slot: `license=2`, "
     "`scratch=1.5T`. Repeatable.",
     {.flags = "--resource", .value = "TYPE=N", .keyword = "resources", .form = Form::amounts,
      .help = "So much of a pool for each slot"}},
    {Topic::slots, OWN(ALLOT_NICS), types::number, asking, of_slots,
     value<&Level::nics, read_natural>,
     "NICs for each slot, the nearest to its GPUs. Jobs share NICs.",
     {.flags = "--nics", .value = "N", .keyword = "nics",
      .help = "NICs for each slot, the nearest to its GPUs"}},
    {Topic::slots, OWN(ALLOT_LABEL), types::name, counting_slots, of_slots,
     value<&Level::label, read_name>,
     "Names the slots, for `allot.slots` and for a later release. By default `task`.",
     {.flags = "--label", .value = "LABEL", .keyword = "label",
      .help = "A name for the slots, by which they can be released",
      .part_help = "The slots with this label"}},

    {Topic::storage, OWN(ALLOT_STORAGE), types::size, asking, of_slots,
     value<&Level::storage, read_size>,
     "Storage for each slot.",
     {.flags = "--storage", .value = "SIZE", .keyword = "storage",
      .help = "Storage for each slot: 1T, or a number of MiB"}},
    {Topic::storage, STANDARD(PMIX_STORAGE_ACCESSIBILITY), types::bits, asking, of_slots,
     value<&Level::reach, read_reach>,
     "Where it is: in the slot's `node` (the default), in that node's `rack`, or shared by the "
     "`cluster`. One never stands in for another.",
     {.flags = "--storage-on", .value = "PLACE", .keyword = "storage_on",
      .help = "Where the storage is: node (default), rack or cluster"}},
    {Topic::storage, STANDARD(PMIX_STORAGE_MEDIUM), types::bits, asking, of_slots,
     value<&Level::media, read_media>,
     "The kinds that will do, of `tape`, `hdd`, `ssd`, `nvme`, `pmem` and `ram`. By default, "
     "any."},
    {Topic::storage, STANDARD(PMIX_ALLOC_FABRIC_TYPE), types::name, asking, of_fabric,
     value<&Level::fabric_type, read_word>,
     "Each node has a NIC with this `fabric` property, such as `infiniband`. For `tcp`, `udp` "
     "and `ip`, any NIC that carries IP will do.",
     {.flags = "--fabric", .value = "TYPE", .keyword = "fabric",
      .help = "A NIC of this type on each node"}},
    {Topic::storage, STANDARD(PMIX_ALLOC_BANDWIDTH), types::real, asking, of_fabric,
     value<&Level::bandwidth, read_bandwidth>,
     "So many Mb/s of one NIC on each node."},
    {Topic::storage, STANDARD(PMIX_ALLOC_FABRIC), types::array, asking, of_nodes, fabric,
     "Holds the two above. With neither, any NIC will do."},

    {Topic::shapes, OWN(ALLOT_SLOT), types::array, asking, of_nodes, nested<&ArrayReader::shapes>,
     "Repeatable: one shape of slot. Its `PMIX_NUM_SLOTS` and `PMIX_CPUS_PER_PROC` are 1 if "
     "absent. If nodes are counted or named, each of them gets these slots.",
     {.flags = "-s,--slot", .value = "SHAPE", .keyword = "shapes", .form = Form::shapes,
      .help = "Slots by their shape, on each node if nodes are counted"}},
    {Topic::shapes, OWN(ALLOT_NODES), types::array, asking, top, nested<&ArrayReader::groups>,
     "Repeatable: one group of nodes. Groups that count or name their nodes get different ones."},
    {Topic::shapes, OWN(ALLOT_JOBSPEC), types::text, asking, top,
     term<&TopLevel::jobspec, read_text>,
     "A whole [jobspec](jobspec.md), in JSON or YAML. Its dependencies may have the schemes "
     "`afterok`, `afterany`, `afternotok` and `begin-time`.",
     {.flags = "--jobspec", .value = "FILE", .keyword = "jobspec", .form = Form::jobspec,
      .help = "A jobspec that names the resources instead"}},
    {Topic::shapes, "PMIX_ALLOC_RES_BLOCK", key_block, types::name, counting, top,
     term<&TopLevel::block, read_name>,
     "A [resource block](#resource-blocks)."},
    {Topic::shapes, "PMIX_ALLOC_NUM_BLOCKS", key_block_count, types::number, counting, top,
     term<&TopLevel::block_count, read_positive>,
     "So many of that block. A request takes 1 by default, and a release all."},

    {Topic::time, STANDARD(PMIX_ALLOC_TIME), types::time, asking, top,
     term<&TopLevel::duration, read_seconds>,
     "How long it lasts; for an extension, how much longer. Without it, the queue decides, or "
     "there is no limit.",
     {.flags = "-t,--time", .value = "TIME", .keyword = "time", .form = Form::time_limit,
      .help = "The time limit: 90s, 2h, 1:30:00, 2-12"}},
    {Topic::time, "PMIX_ALLOC_WARN_TIMEOUT", key_warning, types::time, asking, top,
     term<&TopLevel::warning, read_seconds>,
     "Send [a warning](#events) so long before it expires.",
     {.keyword = "warn", .set = OptionSet::allocation,
      .help = "Send a warning so long before the time limit"}},
    {Topic::time, "PMIX_ALLOC_LEND", key_lend, types::time, {release}, top,
     term<&TopLevel::lend, read_seconds>,
     "Only lend, for so long. Others get the resources only if their time limit ends before the "
     "loan does.",
     {.flags = "--lend", .value = "TIME", .keyword = "lend", .set = OptionSet::none,
      .part_help = "Only lend it, for so long: 90s, 10m"}},
    {Topic::time, STANDARD(PMIX_ALLOC_QUEUE), types::name, asking, top,
     term<&TopLevel::queue, read_name>,
     "A [queue](clusters.md#queues) of the cluster.",
     {.flags = "-q,--queue", .value = "NAME", .keyword = "queue",
      .help = "A queue of the cluster file"}},
    {Topic::time, STANDARD(PMIX_IMMEDIATE), types::flag, every, top,
     term<&TopLevel::immediate, read_flag>,
     "Refuse rather than wait.",
     {.flags = "-I,--immediate", .keyword = "immediate", .set = OptionSet::wait,
      .help = "Fail rather than wait"}},
    {Topic::time, STANDARD(PMIX_TIMEOUT), types::time, every, top,
     term<&TopLevel::timeout, read_seconds>,
     "Wait at most so long. 0 is no limit.",
     {.flags = "--timeout", .value = "TIME", .keyword = "timeout", .set = OptionSet::wait,
      .help = "Wait at most so long: 10m, or a number of seconds"}},
    {Topic::time, "PMIX_ALLOC_BEGIN", key_begin, types::date, asking, top, begin,
     "Not before this time.",
     {.flags = "--begin", .value = "TIME", .keyword = "begin", .set = OptionSet::order,
      .form = Form::date, .help = "Not before: 16:00, tomorrow, 2031-05-17T08:30, now+1h"}},
    {Topic::time, "PMIX_ALLOC_DEPENDENCY", key_dependency, types::ids, asking, top,
     term<&TopLevel::after, read_dependencies>,
     "Not before these allocations have ended. If one ends [otherwise than its scheme "
     "asks](queue.md#begin-times-dependencies-and-detached-requests), the request is cancelled.",
     {.flags = "--after", .value = "IDS", .keyword = "after", .set = OptionSet::order,
      .help = "Not before these allocations have succeeded: 17,18; also afterany:17, "
              "afternotok:17"}},
    {Topic::time, "PMIX_ALLOC_NOT_WAITING", key_not_waiting, types::flag, asking, top,
     term<&TopLevel::no_wait, read_flag>,
     "Answer now with the id. The request waits on without its caller, across restarts too. An "
     "extension with this flag is refused.",
     {.flags = "--no-wait", .set = OptionSet::allocation,
      .help = "Print the id now, and let the request wait on"}},
    {Topic::time, OWN(ALLOT_WATCH), types::flag, waiting, top, term<&TopLevel::watch, read_flag>,
     "Send [an event](#events) when the request starts to wait, and when its reason or estimated "
     "start changes."},
    {Topic::time, OWN(ALLOT_PRIORITY), types::number, asking, top,
     term<&TopLevel::priority, read_priority>,
     "Higher is served first. Above the queue's own priority it needs `allot.key`. It must fit "
     "in 32 bits, and may be negative.",
     {.flags = "--priority", .value = "N", .keyword = "priority", .set = OptionSet::order,
      .help = "Higher is served first; above the queue's own, it takes the operator's key"}},
    {Topic::time, "PMIX_ALLOC_PREEMPTIBLE", key_preemptible, types::flag, {create}, top,
     term<&TopLevel::preemptible, read_flag>,
     "A request of higher priority may take the allocation back, after a warning and the grace "
     "period.",
     {.flags = "--preemptible", .keyword = "preemptible", .set = OptionSet::yield,
      .help = "Let a request of higher priority take it back"}},
    {Topic::time, OWN(ALLOT_ELASTIC), types::flag, asking, top, term<&TopLevel::elastic, read_flag>,
     "With a range of nodes: those above its minimum are asked back when others wait, and "
     "offered again when idle. An extension with it only sets the range.",
     {.flags = "--elastic", .keyword = "elastic", .set = OptionSet::yield,
      .help = "With a range of nodes: shrink to its minimum when others wait"}},
    {Topic::time, "PMIX_ALLOC_WAIT_ALL_NODES", "pmix.alloc.waitall", types::flag, asking, top,
     always,
     "Hand over nothing until all is there. allot always does so."},
    {Topic::time, "PMIX_ALLOC_NOSHELL", "pmix.alloc.noshell", types::flag, asking, top, always,
     "Only allocate, and run nothing. allot always does so."},

    {Topic::identity, STANDARD(PMIX_ALLOC_REQ_ID), types::name, every, top,
     term<&TopLevel::request_id, read_name>,
     "Your name for this request, for the status query and for cancelling.",
     {.flags = "-J,--name", .value = "NAME", .keyword = "name", .set = OptionSet::none}},
    {Topic::identity, STANDARD(PMIX_ALLOC_ID), types::name, existing, top,
     term<&TopLevel::allocation_id, read_id>,
     "The allocation meant."},
    {Topic::identity, STANDARD(PMIX_SESSION_ID), types::number, existing, top,
     term<&TopLevel::session, read_natural>,
     "The same as a bare `PMIX_ALLOC_ID`: a session's id is its allocation's number."},
    {Topic::identity, OWN(ALLOT_SERIAL), types::number, every, top,
     term<&TopLevel::serial, read_positive>,
     "Numbers the request within its namespace, so that it can be [sent again after a "
     "restart](state.md#going-on-after-a-restart)."},
    {Topic::identity, OWN(ALLOT_RECEIVED), types::number, every, top,
     term<&TopLevel::received, read_positive>,
     "The serial of an earlier request whose answer has arrived."},
    {Topic::identity, OWN(ALLOT_KEY), types::name, every, top,
     term<&TopLevel::operator_key, read_id>,
     "The [operator's key](security.md), which allows a change to any allocation.",
     {.flags = "--key-file", .value = "FILE", .keyword = "key_file", .set = OptionSet::order,
      .form = Form::key_file,
      .help = "The file of the operator's key; your own server needs none"}},
    {Topic::identity, OWN(ALLOT_PROPERTY), types::name, {set_properties}, top, property,
     "`name` or `name=value` to set, or `^name` to remove. It may stand 100 times."},
    {Topic::identity, OWN(ALLOT_REASON), types::name, {drain, end_step}, top,
     term<&TopLevel::reason, read_name>,
     "Why the nodes are drained, or how a step ended, which the status then repeats."},
    {Topic::identity, OWN(ALLOT_EPHEMERAL), types::flag, asking, top,
     term<&TopLevel::ephemeral, read_flag>,
     "Release it when the owner's namespace ends.",
     {.flags = "--ephemeral", .keyword = "ephemeral", .set = OptionSet::allocation,
      .help = "Release it when the calling shell or program ends"}},
    {Topic::identity, "PMIX_ALLOC_INHERITANCE", key_inheritance, types::number, asking, top,
     term<&TopLevel::inheritance, read_inheritance>,
     "1 (`NONE`) is `allot.ephemeral`. 2 (`CHILD`) is too, but waits for the allocation's job "
     "steps to end. With 3 and 4 the allocation outlives its owner, which is the default."},
    {Topic::identity, "PMIX_ALLOC_CHILD_SEP", "pmix.alloc.sep", types::flag, asking, top, always,
     "Outlive any other allocation. allot always does so."},
    {Topic::identity, "PMIX_ALLOC_TARGET", key_target, types::name, {create}, top,
     term<&TopLevel::target, read_name>,
     "The namespace that is to own the allocation, in place of the caller's."},
    {Topic::identity, "PMIX_ALLOC_SHARE", key_share, types::flag, {create}, top,
     term<&TopLevel::share, read_flag>,
     "The same user's other namespaces may use and change it by its bare number."},

    {Topic::steps, OWN(ALLOT_COMMAND), types::text, {create, start_step}, top,
     term<&TopLevel::command, read_command>,
     "What the step runs, for listings; 1,024 bytes are kept. In a new allocation, it starts a "
     "step on all the slots."},
    {Topic::steps, OWN(ALLOT_STEP), types::number, {create, start_step, end_step}, top,
     term<&TopLevel::step, read_positive>,
     "The step meant. The answer that starts a step has this key, and its slots under "
     "`allot.slots`. In a new allocation it names the caller's step that could not start, and "
     "the request gets that one's place in the queue."},
    {Topic::steps, OWN(ALLOT_RANKS), types::list, {start_step, end_step}, top,
     term<&TopLevel::ranks, read_ids>,
     "Some of the step's ranks: `0-3,8`. In a start, the caller takes these ranks over, as a "
     "launcher's daemon on their host does."},
    {Topic::steps, STANDARD(PMIX_EXIT_CODE), types::number, {end_step}, top,
     term<&TopLevel::exit_code, read_integer>,
     "How the ranks ended. With any code but 0, the step has failed."},
});
// clang-format on

#undef STANDARD
#undef OWN

} // namespace

std::span<const Attribute> attribute_table() {
    return table;
}

const Attribute* find_attribute(std::string_view key) {
    const auto* found = std::ranges::find(table, key, &Attribute::key);
    return found == table.end() ? nullptr : found;
}

std::vector<std::string_view> supported_attributes() {
    std::vector<std::string_view> keys;
    std::ranges::transform(table, std::back_inserter(keys), &Attribute::key);
    return keys;
}

} // namespace allot::attrs
