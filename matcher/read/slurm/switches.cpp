#include "matcher/read/slurm/switches.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

namespace allot::slurm {

Switches::Switches(std::span<const Line> topology_conf, const Nodes& nodes,
                   std::vector<std::string>& warnings)
    : switches_of_node_(nodes.all().size()) {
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
}

void Switches::adopt(Parents& parents, std::size_t parent) {
    if (!parents.empty() && parents.back() == parent)
        return;
    if (!parents.empty() && ++second_parents_ > max_network_links)
        switches_[parent].line.refuse(
            fmt::format("that makes more than {} links", max_network_links));
    parents.push_back(parent);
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
                switches_[at].line.refuse(fmt::format("no switch is named {}", quote(name)));
            adopt(switches_[child->second].parents, at);
        }
}

void Switches::connect_nodes(const Nodes& nodes, std::vector<std::string>& warnings) {
    for (std::size_t at = 0; at < switches_.size(); ++at) {
        std::vector<std::string> unknown;
        for (std::string& name : switches_[at].line.names("nodes"))
            if (const std::optional<std::size_t> node = nodes.find(name))
                adopt(switches_of_node_[*node], at);
            else
                unknown.push_back(std::move(name));
        if (!unknown.empty())
            warnings.push_back(fmt::format("{}: slurm.conf has no node {}",
                                           switches_[at].line.place,
                                           printable(fold_hostlist(unknown))));
    }
}

Switches::Handle Switches::parent_of(std::size_t node, ClusterBuilder& builder, Handle root) {
    return handle_of(switches_of_node_[node], builder, root, 0);
}

void Switches::add_other_links(const Nodes& nodes, ClusterBuilder& builder) const {
    const auto link = [&](const std::string& from, bool is_host, bool is_in_tree,
                          const Parents& parents) {
        for (std::size_t nth = is_in_tree ? 1 : 0; nth < parents.size(); ++nth)
            if (const Line& line = switches_[parents[nth]].line; line.kind == "switchname")
                within(line.place, [&] { builder.link({from, line.name(), is_host}); });
    };
    for (std::size_t node = 0; node < switches_of_node_.size(); ++node)
        link(nodes.all()[node].name, true, true, switches_of_node_[node]);
    for (const Switch& entry : switches_)
        link(entry.line.name(), false, entry.handle.has_value(), entry.parents);
}

Switches::Handle Switches::handle_of(const Parents& parents, ClusterBuilder& builder, Handle root,
                                     std::size_t depth) {
    if (parents.empty())
        return root;
    Switch& entry = switches_[parents.front()];
    if (entry.handle)
        return *entry.handle;
    const Line& line = entry.line;
    if (depth == max_tree_depth)
        line.refuse(
            fmt::format("the switches form a cycle, or more than {} levels", max_tree_depth));
    const Handle parent = handle_of(entry.parents, builder, root, depth + 1);
    const Resource group{line.kind == "blockname" ? "block" : "switch",
                         trailing_number(line.name()), line.name()};
    return entry.handle.emplace(within(line.place, [&] { return builder.add(parent, group); }));
}

} // namespace allot::slurm
