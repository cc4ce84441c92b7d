#include "matcher/read/formats.hpp"
#include "matcher/read/slurm/gres.hpp"
#include "matcher/read/slurm/partitions.hpp"
#include "matcher/read/slurm/switches.hpp"
#include "matcher/read/slurm/topology_yaml.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot {
namespace {

using slurm::Line;
using Handle = ClusterBuilder::Handle;

/// The path of a file beside slurm.conf, if there is one.
std::optional<std::string> beside(const std::string& origin, std::string_view name) {
    const std::filesystem::path path = std::filesystem::path(origin).replace_filename(name);
    std::error_code ignored;
    return std::filesystem::exists(path, ignored) ? std::optional(path.native()) : std::nullopt;
}

std::vector<Line> read_lines(const std::optional<std::string>& path) {
    return path ? slurm::parse_lines(read_file(*path, limits::text_bytes), *path)
                : std::vector<Line>{};
}

/// Slurm reads topology.conf only for the plugins that use it, and prefers topology.yaml.
std::vector<Line> read_topology(std::span<const Line> lines, const std::string& origin,
                                std::vector<std::string>& warnings) {
    const std::string plugin = lower_case(global_setting(lines, "topologyplugin"));
    const std::optional<std::string> path = beside(origin, "topology.conf");
    const bool is_wanted = plugin.ends_with("tree") || plugin.ends_with("block");
    if (const std::optional<std::string> yaml = beside(origin, "topology.yaml"))
        return slurm::read_topology_yaml(*yaml, warnings);
    if (is_wanted && path)
        return read_lines(path);
    if (is_wanted)
        warnings.push_back(origin +
                           ": no topology.conf lies beside it, so the cluster has no switches");
    else if (path)
        warnings.push_back(
            *path + ": not read, since TopologyPlugin is neither topology/tree nor topology/block");
    return {};
}

Cluster cluster_of(std::string name, const slurm::Nodes& nodes, slurm::Gres& gres,
                   slurm::Switches& switches, const std::string& origin) {
    ClusterBuilder builder;
    const Handle root = within(origin, [&] {
        return builder.add({"cluster", 0, std::move(name)});
    });
    // Nodes of one line of slurm.conf, and the same lines of gres.conf, share their parts.
    std::map<std::pair<std::size_t, slurm::Gres::LineSet>, std::pair<Handle, Properties>>
        first_like;
    for (std::size_t rank = 0; rank < nodes.all().size(); ++rank) {
        const slurm::Nodes::Node& node = nodes.all()[rank];
        const Line& line = nodes.lines()[node.line];
        const auto [first, is_new] = first_like.try_emplace({node.line, gres.lines_for(rank)});
        Resource host{.type = "node", .properties = first->second.second};
        if (is_new) {
            host = hardware_of(line);
            gres.add_to(host, line, gres.lines_for(rank));
        }
        host.id = trailing_number(node.name);
        host.name = node.name;
        host.rank = static_cast<std::int64_t>(rank);
        host.down = node.down;
        const Handle parent = switches.parent_of(rank, builder, root);
        const Handle added = within(line.place, [&] { return builder.add(parent, host); });
        if (is_new)
            first->second = {added, host.properties};
        builder.share_parts(added, first->second.first);
    }
    switches.add_other_links(nodes, builder);
    return within(origin, [&] { return builder.build(); });
}

} // namespace

std::optional<Description> read_slurm_conf(std::string_view text, const std::string& origin) {
    if (!slurm::looks_like_configuration(text))
        return std::nullopt;
    if (origin.ends_with("gres.conf") || origin.ends_with("topology.conf"))
        throw InputError(origin + ": name slurm.conf instead; this file is read from beside it");
    const std::vector<Line> lines = slurm::parse_lines(text, origin);
    const slurm::Nodes nodes(lines);
    if (nodes.all().empty())
        throw InputError(origin +
                         ": this looks like slurm.conf, but no NodeName line names a node");

    std::vector<std::string> warnings;
    slurm::Gres gres(read_lines(beside(origin, "gres.conf")), nodes, warnings);
    slurm::Switches switches(read_topology(lines, origin, warnings), nodes, warnings);
    Cluster cluster =
        cluster_of(lower_case(global_setting(lines, "clustername")), nodes, gres, switches, origin);
    if (!gres.unused().empty())
        warnings.push_back(fmt::format("the GRES {} is left out; ask for a share of a GPU instead",
                                       joined(gres.unused(), " and ")));
    auto policy = std::make_shared<const Document>(queues_of(lines, nodes, warnings), origin);
    return Description{.cluster = std::move(cluster),
                       .warnings = std::move(warnings),
                       .policy = std::move(policy)};
}

} // namespace allot
