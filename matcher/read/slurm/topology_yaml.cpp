#include "matcher/read/slurm/topology_yaml.hpp"

#include "matcher/text/document.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::slurm {
namespace {

/// The first that says so, or else the first of all, as in Slurm.
Value default_topology(const Value& root) {
    if (root.items().empty())
        root.refuse("it lists no topology");
    for (const Value topology : root.items())
        if (const auto is_default = topology.find("cluster_default");
            is_default && is_default->boolean())
            return topology;
    return *root.items().begin();
}

/// `noun` is "switch" or "block".
Line line_of(const Value& entry, const std::string& noun, const std::string& path) {
    const std::string_view name = trim(entry.at(noun).text());
    Line line{fmt::format("{}: {} {}", path, noun, quote(name)), noun + "name"};
    line.settings[line.kind] = name;
    for (const auto& [key, setting] :
         {std::pair{"nodes", "nodes"}, std::pair{"children", "switches"}})
        if (const std::optional<Value> lists = entry.find(key))
            for (const Value list : lists->one_or_more()) {
                std::string& names = line.settings[setting];
                names.append(names.empty() ? "" : ",").append(list.text());
            }
    return line;
}

} // namespace

std::vector<Line> read_topology_yaml(const std::string& path, std::vector<std::string>& warnings) {
    const Document document(read_file(path, limits::yaml_bytes), path);
    const Value topology = default_topology(document.root());
    std::vector<Line> lines;
    if (const std::optional<Value> tree = topology.find("tree")) {
        for (const Value entry : tree->at("switches").one_or_more()) {
            entry.allow_keys({"switch", "children", "nodes"});
            lines.push_back(line_of(entry, "switch", path));
        }
    } else if (const std::optional<Value> block = topology.find("block")) {
        for (const Value entry : block->at("blocks").one_or_more()) {
            entry.allow_keys({"block", "nodes"});
            lines.push_back(line_of(entry, "block", path));
        }
    } else if (!topology.find("flat")) {
        warnings.push_back(path + ": its default topology is not a tree, a block or flat, so the "
                                  "cluster has no switches");
    }
    return lines;
}

} // namespace allot::slurm
