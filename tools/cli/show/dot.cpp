#include "tools/cli/show/dot.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/show/gpu_bundles.hpp"
#include "tools/cli/show/group_by.hpp"
#include "tools/cli/show/picture.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/graphviz.hpp>
#include <fmt/core.h>

#include <set>
#include <sstream>

namespace allot::cli {
namespace {

constexpr std::size_t most_vertices = 1'000'000;

struct Box {
    std::string label;
    bool is_link = false; ///< a switch outside the tree, or links between GPUs
};

struct Line {
    std::optional<std::string> label; ///< of a link or a feed
};

// The edge iterator of directedS draws a false warning from GCC 12.
using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Box, Line>;
using Likes = std::vector<Vertex>;

/// Boost escapes quotes, but leaves backslashes to mean what Graphviz makes of them.
std::string label_line(std::string_view text) {
    return boost::replace_all_copy(clipped(text, 48), "\\", "\\\\") + "\\n";
}

class DotWriter {
public:
    DotWriter(const Cluster& cluster, bool folded) : cluster_(cluster), folded_(folded) {}

    std::string write() {
        add({Vertex{}});
        add_network();
        add_feeds();
        const auto write_box = [this](std::ostream& to, Graph::vertex_descriptor box) {
            to << "[label=" << boost::escape_dot_string(graph_[box].label)
               << (graph_[box].is_link ? ", shape=ellipse, color=blue]" : "]");
        };
        const auto write_line = [this](std::ostream& to, Graph::edge_descriptor line) {
            if (const std::optional<std::string>& label = graph_[line].label)
                to << "[label=" << boost::escape_dot_string(*label)
                   << ", style=dashed, color=blue, dir=none]";
        };
        std::ostringstream out;
        boost::write_graphviz(out, graph_, write_box, write_line, [](std::ostream& top) {
            top << "rankdir=LR;\nnode [shape=box, style=rounded];\n";
        });
        return out.str();
    }

private:
    using BoxId = Graph::vertex_descriptor;
    using Boxes = std::map<std::string_view, BoxId>;

    BoxId add_box(const Box& box) {
        if (num_vertices(graph_) == most_vertices)
            throw InputError(fmt::format("the graph has more than {} vertices", most_vertices));
        return add_vertex(box, graph_);
    }

    BoxId add(const Likes& likes) {
        const BoxId parent = add_box({label_of(likes)});
        for (const Vertex vertex : likes)
            note_end(vertex, parent);
        for (const Likes& children : group(children_of(likes))) {
            const Graph::vertex_descriptor child = add(children);
            add_edge(parent, child, graph_);
        }
        if (likes[0].part == 0 && cluster_.is_host(likes[0].location))
            add_gpu_links(cluster_.layout_of(likes[0].location));
        return parent;
    }

    /// Remembers the box of whatever a link or a feed may name.
    void note_end(Vertex vertex, BoxId box) {
        const Part& part = cluster_.part(vertex);
        const Type& type = cluster_.types()[part.type];
        if (vertex.part == 0 && cluster_.is_host(vertex.location))
            hosts_.emplace(cluster_.name(vertex), box);
        else if (type.name.ends_with("switch"))
            switches_.emplace(cluster_.name(vertex), box);
        else if (type.is_pool() && vertex.location == 0 && part.parent == 0)
            pools_.emplace(part.name, box);
        else if (part.type == cluster_.known().gpu)
            gpus_[part.id] = box;
    }

    /// For the host whose parts have just been added.
    void add_gpu_links(const Layout& layout) {
        for (const GpuBundle& bundle : gpu_bundles_of(layout)) {
            const BoxId link =
                add_box({(bundle.to_switch ? label_line("switch") : "") +
                             label_line(bundle.names()) + label_line(bundle.strength()),
                         true});
            std::set<BoxId> ends;
            for (const auto& [id, box] : gpus_)
                if (bundle.gpus.contains(id) && ends.insert(box).second)
                    add_edge(box, link, Line{""}, graph_);
        }
        gpus_.clear();
    }

    /// The tree shows the links that it implies.
    void add_network() {
        const std::vector<NetworkLink>& links = cluster_.links().network;
        std::vector<std::string_view> outside;
        for (const NetworkLink& link : links)
            for (const std::string* name : {link.is_from_host ? &link.to : &link.from, &link.to})
                if (switches_.try_emplace(*name).second)
                    outside.emplace_back(*name);
        for (const std::vector<std::string_view>& names : group_by(
                 outside, [&](std::string_view name) { return folded_ ? stem_of(name) : name; })) {
            const BoxId box = add_box({label_line(fold_hostlist(names)), true});
            for (const std::string_view name : names)
                switches_[name] = box;
        }

        std::map<std::tuple<BoxId, BoxId, Amount>, std::int64_t> counts;
        for (const NetworkLink& link : links) {
            const Boxes& below = link.is_from_host ? hosts_ : switches_;
            if (const auto from = below.find(link.from); from != below.end())
                ++counts[{switches_[link.to], from->second, link.bandwidth}];
        }
        for (const auto& [like, count] : counts) {
            const auto [above, below, bandwidth] = like;
            add_edge(above, below,
                     Line{(count > 1 ? label_line(counted(count, "link")) : "") +
                          (bandwidth > 0 ? label_line(format_bandwidth(bandwidth)) : "")},
                     graph_);
        }
    }

    void add_feeds() {
        std::set<std::pair<BoxId, BoxId>> ends;
        for (const Feed& feed : cluster_.links().feeds)
            for (const std::string& host : feed.hosts)
                if (pools_.contains(feed.pool) && hosts_.contains(host))
                    ends.emplace(pools_[feed.pool], hosts_[host]);
        for (const auto& [pool, host] : ends)
            add_edge(pool, host, Line{"feeds"}, graph_);
    }

    std::string label_of(const Likes& likes) const {
        std::vector<std::string_view> names;
        for (const Vertex vertex : likes)
            if (names.empty() || names.back() != cluster_.name(vertex))
                names.emplace_back(cluster_.name(vertex));
        std::string label = label_line(fold_hostlist(names));
        if (likes.size() > 1)
            label += label_line(fmt::format("{} of them", likes.size()));
        const Part& part = cluster_.part(likes[0]);
        if (cluster_.types()[part.type].is_pool())
            label += label_line(describe(cluster_, {part.type, {{Status{}, part.size}}}));
        for (const std::string& property : cluster_.properties(likes[0]))
            label += label_line(property);
        return cluster_.is_down(likes[0]) ? label + label_line("down") : label;
    }

    /// Like locations have the same parts, so those of the first stand for all.
    Likes children_of(const Likes& likes) const {
        Likes children;
        for (const Vertex vertex : likes) {
            const std::vector<Part>& parts = cluster_.layout_of(vertex.location).parts;
            if (vertex.location == likes[0].location)
                for (PartId id = vertex.part + 1; id < parts[vertex.part].end; id = parts[id].end)
                    children.push_back({vertex.location, id});
            if (vertex.part == 0)
                for (LocationId id = vertex.location + 1;
                     id < cluster_.location(vertex.location).end; id = cluster_.location(id).end)
                    if (!cluster_.kind_of(id).absent)
                        children.push_back({id});
        }
        return children;
    }

    std::vector<Likes> group(const Likes& vertices) const {
        std::size_t next = 0;
        return group_by(vertices, [&](Vertex vertex) {
            const Part& part = cluster_.part(vertex);
            return std::tuple{
                folded_ ? 0 : next++,
                vertex.part == 0 ? cluster_.location(vertex.location).kind : no_location,
                part.end - vertex.part, std::tie(part.type, part.properties, part.size, part.down)};
        });
    }

    const Cluster& cluster_;
    bool folded_;
    Graph graph_;
    Boxes hosts_, switches_, pools_;
    std::map<std::int64_t, BoxId> gpus_; ///< of the host that is being added
};

} // namespace

std::string to_dot(const Cluster& cluster, bool folded) {
    return DotWriter(cluster, folded).write();
}

} // namespace allot::cli
