#include "matcher/read/slurm/nodes.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/regular_node.hpp"
#include "matcher/read/share.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <numeric>

namespace allot::slurm {
namespace {

constexpr std::string_view node_keys[] = {
    "boards",          "corespeccount", "corespersocket", "cpus",       "cpuspeclist",
    "features",        "gres",          "memspeclimit",   "realmemory", "sockets",
    "socketsperboard", "state",         "threadspercore", "tmpdisk"};
constexpr std::string_view unused_node_keys[] = {
    "bcastaddr",   "cpubind",      "gresconf",
    "nodeaddr",    "nodehostname", "parameters",
    "port",        "reason",       "restrictedcorespergpu",
    "suspendtime", "topology",     "tresweights",
    "weight"};

constexpr std::int64_t most_parts = max_location_parts;

bool says_down(const Line& line) {
    const std::string state = lower_case(line.text("state"));
    if (state.empty() || state == "unknown" || state == "idle" || state == "cloud")
        return false;
    if (state != "down" && state != "drain" && state != "fail" && state != "failing" &&
        state != "future")
        line.refuse(fmt::format("unknown state {}", quote(line.text("state"))));
    return true;
}

/// Other kinds of line have a state or features too.
bool describes_hardware(const Line& line) {
    return line.kind == "features" || line.settings.contains("nodename") ||
           std::ranges::any_of(node_keys, [&](std::string_view key) {
               return key != "state" && key != "features" && line.settings.contains(key);
           });
}

std::int64_t count_in(const Line& line, std::string_view key) {
    return std::max<std::int64_t>(line.number(key, most_parts).value_or(1), 1);
}

Amount bytes_in(const Line& line, std::string_view key) {
    return line.number(key, limits::count / mebibyte).value_or(0) * mebibyte;
}

/// Where the line does not say, Slurm takes as many sockets as its CPUs fill.
std::int64_t sockets_in(const Line& line) {
    if (line.settings.contains("socketsperboard"))
        return std::min(count_in(line, "boards") * count_in(line, "socketsperboard"), most_parts);
    if (line.settings.contains("sockets"))
        return count_in(line, "sockets");
    const std::int64_t each = count_in(line, "corespersocket") * count_in(line, "threadspercore");
    const std::int64_t cpus = line.number("cpus", most_parts).value_or(0);
    return cpus > 0 && cpus % each == 0 ? cpus / each : count_in(line, "boards");
}

HardwareCounts counts_in(const Line& line) {
    const Amount memory = bytes_in(line, "realmemory");
    const Amount reserved = bytes_in(line, "memspeclimit");
    return {.sockets = sockets_in(line),
            .cores = sockets_in(line) * count_in(line, "corespersocket"),
            .threads_per_core = count_in(line, "threadspercore"),
            .memory = reserved < memory ? memory - reserved : memory};
}

/// The cores that Slurm keeps for the system: those of the CPUs listed, or else so many from the
/// end of each socket in turn, the last socket first.
IdSet specialized_cores(const Line& line, const HardwareCounts& counts) {
    IdSet cores;
    const IdSet cpus = within(line.place, [&] { return IdSet::parse(line.text("cpuspeclist")); });
    const bool cpus_are_cores = line.number("cpus", most_parts) == counts.cores;
    const std::int64_t cpus_per_core = cpus_are_cores ? 1 : counts.threads_per_core;
    for (const auto [first, last] : cpus.ranges())
        cores.add(first / cpus_per_core, last / cpus_per_core);
    const std::int64_t count = line.number("corespeccount", counts.cores - 1).value_or(0);
    const std::int64_t each = counts.cores / counts.sockets;
    for (std::int64_t taken = 0; cpus.empty() && taken < count; ++taken)
        cores.add((counts.sockets - taken % counts.sockets) * each - 1 - taken / counts.sockets);
    return cores;
}

} // namespace

Nodes::Nodes(std::span<const Line> configuration) {
    for (const Line& line : configuration)
        if (line.kind == "nodename")
            line.allow_keys(node_keys, unused_node_keys);
        else if (describes_hardware(line))
            line.refuse(
                "a node's line must begin with NodeName; does the line before lack a '\\'?");
    lines_ = lines_of_kind(configuration, "nodename");
    for (std::size_t at = 0; at < lines_.size(); ++at) {
        const bool down = says_down(lines_[at]);
        for (std::string& name : lines_[at].names("nodename")) {
            if (!by_name_.emplace(name, nodes_.size()).second)
                lines_[at].refuse(fmt::format("an earlier line has the node {} too", quote(name)));
            nodes_.push_back({std::move(name), at, down});
        }
        if (nodes_.size() > limits::list_entries)
            lines_[at].refuse(fmt::format("there are more than {} nodes", limits::list_entries));
    }
    for (const Line& line : lines_of_kind(configuration, "nodeset"))
        add_set(line);
    for (const Line& line : lines_of_kind(configuration, "downnodes"))
        for (const std::size_t node : listed_in(line, "downnodes"))
            nodes_[node].down |= line.text("state").empty() || says_down(line);
}

void Nodes::add_set(const Line& line) {
    constexpr std::string_view keys[] = {"features", "nodes"};
    line.allow_keys(keys, {});
    std::vector<std::size_t> members = listed_in(line, "nodes");
    for (std::size_t node = 0; line.settings.contains("features") && node < nodes_.size(); ++node)
        if (std::ranges::count(split(lines_[nodes_[node].line].text("features"), ','),
                               line.text("features")) > 0)
            members.push_back(node);
    sets_[line.name()] = std::move(members);
}

std::optional<std::size_t> Nodes::find(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::size_t> Nodes::listed_in(const Line& line, std::string_view key) const {
    std::vector<std::size_t> listed;
    if (lower_case(line.text(key)) == "all") {
        listed.resize(nodes_.size());
        std::iota(listed.begin(), listed.end(), 0);
        return listed;
    }
    std::vector<std::string> names = line.names(key);
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    for (const std::string& name : names)
        if (const std::optional<std::size_t> node = find(name))
            listed.push_back(*node);
        else if (const auto set = sets_.find(name); set != sets_.end())
            listed.insert(listed.end(), set->second.begin(), set->second.end());
        else
            line.refuse(fmt::format("no NodeName or NodeSet line has {}", quote(name)));
    std::ranges::sort(listed);
    listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
    return listed;
}

Resource hardware_of(const Line& line) {
    const HardwareCounts counts = counts_in(line);
    Resource node = within(line.place, [&] { return regular_node(counts); });
    if (const IdSet reserved = specialized_cores(line, counts); !reserved.empty()) {
        IdSet usable;
        for (const Resource* core : all_of_type(node, "core"))
            if (!reserved.contains(core->id))
                usable.add(core->cpuset);
        keep_only({usable}, node);
    }
    if (const Amount bytes = bytes_in(line, "tmpdisk"); bytes > 0) {
        Resource& disk = node.add(byte_pool("ssd", bytes));
        disk.id = 0;
        disk.properties = {"medium=ssd"};
    }
    for (const std::string_view feature : split(line.text("features"), ','))
        if (!feature.empty())
            node.properties.emplace_back(feature);
    return node;
}

} // namespace allot::slurm
