#include "matcher/read/slurm/switches.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

namespace allot::slurm {

Switches::Switches(std::span<const Line> topology_conf, const Nodes& nodes,
                   std::vector<std::string>& warnings)
    : switch_of_node_(nodes.all().size()) {
    constexpr std::string_view switch_keys[] = {"nodes", "switches"};
    constexpr std::string_view unused_switch_keys[] = {"linkspeed"};
    for (const Line& line : topology_conf) {
        if (line.kind == "blocksizes")
            continue;
        if (line.kind != "switchname" && line.kind != "blockname")
            line.refuse("a line must begin with SwitchName, BlockName or BlockSizes");
        line.allow_keys(switch_keys, unused_switch_keys);
        switches_.push_back({line});
    }
    connect_switches();
    connect_nodes(nodes, warnings);
    if (second_parent_)
        warnings.push_back(fmt::format(
            "{}: some nodes or switches have several switches above them; only the first is used",
            second_parent_->place));
}

void Switches::adopt(std::optional<std::size_t>& parent, std::size_t candidate) {
    if (!parent)
        parent = candidate;
    else if (parent != candidate && !second_parent_)
        second_parent_ = &switches_[candidate].line;
}

void Switches::connect_switches() {
    std::map<std::string, std::size_t> by_name;
    for (const Switch& entry : switches_)
        if (!by_name.emplace(entry.line.name(), by_name.size()).second)
            entry.line.refuse(fmt::format("an earlier line has {} too", quote(entry.line.name())));
    for (std::size_t at = 0; at < switches_.size(); ++at)
        for (const std::string& name : switches_[at].line.names("switches")) {
            const auto child = by_name.find(name);
            if (child == by_name.end())
                switches_[at].line.refuse(fmt::format("no SwitchName line has {}", quote(name)));
            adopt(switches_[child->second].parent, at);
        }
}

void Switches::connect_nodes(const Nodes& nodes, std::vector<std::string>& warnings) {
    for (std::size_t at = 0; at < switches_.size(); ++at) {
        std::vector<std::string> unknown;
        for (std::string& name : switches_[at].line.names("nodes"))
            if (const std::optional<std::size_t> node = nodes.find(name))
                adopt(switch_of_node_[*node], at);
            else
                unknown.push_back(std::move(name));
        if (!unknown.empty())
            warnings.push_back(fmt::format("{}: slurm.conf has no node {}",
                                           switches_[at].line.place,
                                           printable(fold_hostlist(unknown))));
    }
}

Switches::Handle Switches::parent_of(std::size_t node, ClusterBuilder& builder, Handle root) {
    return handle_of(switch_of_node_[node], builder, root, 0);
}

Switches::Handle Switches::handle_of(std::optional<std::size_t> index, ClusterBuilder& builder,
                                     Handle root, std::size_t depth) {
    if (!index)
        return root;
    Switch& entry = switches_[*index];
    if (entry.handle)
        return *entry.handle;
    const Line& line = entry.line;
    if (depth == max_tree_depth)
        line.refuse(
            fmt::format("the switches form a cycle, or more than {} levels", max_tree_depth));
    const Handle parent = handle_of(entry.parent, builder, root, depth + 1);
    const Resource group{line.kind == "blockname" ? "block" : "switch",
                         trailing_number(line.name()), line.name()};
    return entry.handle.emplace(within(line.place, [&] { return builder.add(parent, group); }));
}

} // namespace allot::slurm
