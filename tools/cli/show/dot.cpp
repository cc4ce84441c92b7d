#include "tools/cli/show/dot.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "tools/cli/show/group_by.hpp"
#include "tools/cli/show/picture.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/graphviz.hpp>
#include <fmt/core.h>

#include <sstream>

namespace allot::cli {
namespace {

constexpr std::size_t most_vertices = 1'000'000;

struct Box {
    std::string label;
};

// The edge iterator of directedS draws a false warning from GCC 12.
using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Box>;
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
        std::ostringstream out;
        boost::write_graphviz(out, graph_, boost::make_label_writer(get(&Box::label, graph_)),
                              boost::default_writer(), [](std::ostream& top) {
                                  top << "rankdir=LR;\nnode [shape=box, style=rounded];\n";
                              });
        return out.str();
    }

private:
    Graph::vertex_descriptor add(const Likes& likes) {
        if (num_vertices(graph_) == most_vertices)
            throw InputError(fmt::format("the graph has more than {} vertices", most_vertices));
        const Graph::vertex_descriptor parent = add_vertex(Box{label_of(likes)}, graph_);
        for (const Likes& children : group(children_of(likes))) {
            const Graph::vertex_descriptor child = add(children);
            add_edge(parent, child, graph_);
        }
        return parent;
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
};

} // namespace

std::string to_dot(const Cluster& cluster, bool folded) {
    return DotWriter(cluster, folded).write();
}

} // namespace allot::cli
