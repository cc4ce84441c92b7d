#include "matcher/graph/builder.hpp"

#include "matcher/graph/tree.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <boost/graph/depth_first_search.hpp>
#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

using Handle = ContainmentTree::Handle;
using Graph = ContainmentTree::Graph;

constexpr std::size_t longest_word = 255;

/// Words reach terminals, paths and host lists, whose own punctuation they must not contain.
void check_word(std::string_view what, std::string_view word, std::string_view barred) {
    if (word.empty() || word.size() > longest_word)
        throw InputError(fmt::format("a {} must have 1 to {} characters", what, longest_word));
    if (std::ranges::any_of(word, is_control) || !is_utf8(word))
        throw InputError(fmt::format("a {} must be UTF-8 with no control character", what));
    if (const auto at = word.find_first_of(barred); at != std::string_view::npos)
        throw InputError(fmt::format("{} '{}' may not contain '{}'", what, word, word[at]));
}

std::string describe(const Type& type) {
    return type.is_pool() ? "a pool of " + type.unit : "no pool";
}

TypeId add_type(std::vector<Type>& types, const Resource& resource) {
    check_word("type", resource.type, "/ ");
    if (resource.type == "slot" || resource.type == "xor_slot")
        throw InputError(fmt::format("the type '{}' belongs to jobspecs", resource.type));
    if (!resource.unit.empty())
        check_word("unit", resource.unit, "");
    if (!resource.unit.empty() && is_host_type(resource.type))
        throw InputError(fmt::format("a {} cannot be a pool", resource.type));
    if (types.size() == max_types)
        throw InputError(fmt::format("there are more than {} types of vertex", max_types));
    const Amount unit_size = resource.unit.empty() ? 1 : bytes_in_unit(resource.unit).value_or(1);
    types.push_back({resource.type, resource.unit, unit_size});
    return static_cast<TypeId>(types.size() - 1);
}

TypeId type_of(std::vector<Type>& types, const Resource& resource) {
    const auto known = std::ranges::find(types, resource.type, &Type::name);
    if (known == types.end())
        return add_type(types, resource);
    if (known->unit != resource.unit &&
        !(known->is_pool() && !resource.unit.empty() && bytes_in_unit(known->unit) &&
          bytes_in_unit(resource.unit)))
        throw InputError(fmt::format("'{}' is {}, but an earlier {} is {}", resource.full_name(),
                                     describe({resource.type, resource.unit}), known->name,
                                     describe(*known)));
    return static_cast<TypeId>(known - types.begin());
}

const VertexTraits* traits_of(ContainmentTree& tree, const Resource& resource) {
    VertexTraits traits{type_of(tree.types, resource), resource.size, resource.properties,
                        resource.cpuset};
    add_defaults(traits.properties, {});
    const auto [stored, is_new] = tree.traits.insert(std::move(traits));
    if (is_new)
        for (const std::string& property : stored->properties) {
            check_word("property", property, "");
            check_word("property name", property.substr(0, property.find('=')), " !&'\"^`|(),");
        }
    return &*stored;
}

/// Each vertex has at most one parent by now, so whatever this walk misses lies on or below a
/// cycle.
class TreeChecker : public boost::default_dfs_visitor {
public:
    explicit TreeChecker(ContainmentTree& tree) : tree_(&tree) {}

    void discover_vertex(Graph::vertex_descriptor vertex, const Graph& graph) {
        if (++depth_ > max_tree_depth)
            throw InputError(fmt::format("'{}' lies more than {} levels deep", graph[vertex].name,
                                         max_tree_depth));
        if (tree_->types[graph[vertex].traits->type].is_pool() &&
            (depth_ == 1 || out_degree(vertex, graph) > 0))
            throw InputError(fmt::format("{} is a pool, so it can {}", tree_->path(vertex),
                                         depth_ == 1 ? "not be the root" : "contain nothing"));
    }

    void finish_vertex(Graph::vertex_descriptor vertex, const Graph& graph) {
        --depth_;
        const Handle parent = graph[vertex].parent;
        if (!graph[vertex].location || parent == ContainmentTree::none)
            return;
        if (graph[parent].host)
            throw InputError(fmt::format("host {} contains another host", tree_->path(parent)));
        tree_->graph[parent].location = true;
    }

private:
    ContainmentTree* tree_;
    std::size_t depth_ = 0;
};

Handle only_root(const Graph& graph) {
    Handle root = ContainmentTree::none;
    for (Handle vertex = 0; vertex < num_vertices(graph); ++vertex) {
        if (graph[vertex].parent != ContainmentTree::none || graph[vertex].removed)
            continue;
        if (root != ContainmentTree::none)
            throw InputError(
                fmt::format("there must be one root, but nothing contains '{}' or '{}'",
                            graph[root].name, graph[vertex].name));
        root = vertex;
    }
    if (root == ContainmentTree::none)
        throw InputError(num_vertices(graph) == 0 ? "there are no vertices"
                                                  : "there is no root: the edges form a cycle");
    return root;
}

} // namespace

std::string ContainmentTree::path(Handle vertex) const {
    std::string result;
    for (std::size_t depth = 0; vertex != none && depth < max_tree_depth; ++depth) {
        result.insert(0, "/" + graph[vertex].name);
        vertex = graph[vertex].parent;
    }
    return result;
}

Handle check(ContainmentTree& tree) {
    const Handle root = only_root(tree.graph);
    tree.graph[root].location = true;
    std::vector<boost::default_color_type> colours(num_vertices(tree.graph), boost::white_color);
    boost::depth_first_visit(tree.graph, root, TreeChecker(tree), colours.data());
    for (Handle vertex = 0; vertex < colours.size(); ++vertex)
        if (colours[vertex] == boost::white_color && !tree.graph[vertex].removed)
            throw InputError(
                fmt::format("the edges above '{}' form a cycle", tree.graph[vertex].name));
    return root;
}

ClusterBuilder::ClusterBuilder() : tree_(std::make_unique<ContainmentTree>()) {}
ClusterBuilder::~ClusterBuilder() = default;

Handle ClusterBuilder::add(const Resource& resource) {
    const auto vertex = static_cast<Handle>(num_vertices(tree_->graph));
    if (vertex == max_described_vertices)
        throw InputError(fmt::format("there are more than {} vertices", max_described_vertices));
    const bool host = is_host_type(resource.type);
    const ContainmentTree::Record record{.traits = traits_of(*tree_, resource),
                                         .name = resource.full_name(),
                                         .id = resource.id,
                                         .rank = host ? resource.rank : -1,
                                         .parts_from = vertex,
                                         .down = resource.down,
                                         .host = host,
                                         .location = host};
    check_word(host ? "host name" : "name", record.name, host ? "/ ,[]" : "/");
    add_vertex(record, tree_->graph);
    if (!resource.gpus.empty())
        std::ranges::sort(tree_->gpus_of_host[vertex] = resource.gpus);
    link_gpus(vertex, resource.gpu_links);
    for (const Resource& child : resource.contents)
        add(vertex, child);
    return vertex;
}

Handle ClusterBuilder::add(Handle parent, const Resource& resource) {
    const Handle child = add(resource);
    contain(parent, child);
    return child;
}

void ClusterBuilder::contain(Handle parent, Handle child) {
    Graph& graph = tree_->graph;
    const Handle known = graph[child].parent;
    if (known == parent)
        return;
    if (known != ContainmentTree::none)
        throw InputError(fmt::format("'{}' lies in both {} and {}", graph[child].name,
                                     tree_->path(known), tree_->path(parent)));
    graph[child].parent = parent;
    add_edge(parent, child, graph);
}

Resource ClusterBuilder::described(Handle vertex) const {
    const ContainmentTree::Record& record = tree_->graph[vertex];
    const Type& type = tree_->types[record.traits->type];
    return {.type = type.name,
            .id = record.id,
            .name = record.name,
            .rank = record.rank,
            .properties = record.traits->properties,
            .unit = type.unit,
            .size = record.traits->size,
            .down = record.down,
            .cpuset = record.traits->cpuset};
}

std::optional<Handle> ClusterBuilder::parent_of(Handle vertex) const {
    const Handle parent = tree_->graph[vertex].parent;
    return parent == ContainmentTree::none ? std::nullopt : std::optional(parent);
}

bool ClusterBuilder::is_empty(Handle vertex) const {
    return out_degree(vertex, tree_->graph) == 0;
}

void ClusterBuilder::remove(Handle vertex) {
    ContainmentTree::Record& record = tree_->graph[vertex];
    if (record.parent != ContainmentTree::none)
        remove_edge(std::exchange(record.parent, ContainmentTree::none), vertex, tree_->graph);
    record.removed = true;
}

void ClusterBuilder::share_parts(Handle host, Handle original) {
    tree_->graph[host].parts_from = tree_->graph[original].parts_from;
}

void ClusterBuilder::link_gpus(Handle host, std::vector<GpuLink> links) {
    if (!links.empty())
        tree_->gpu_links_of_host[host] = std::move(links);
}

void ClusterBuilder::link(NetworkLink link) {
    check_word(link.is_from_host ? "host name" : "name", link.from, "/");
    check_word("name", link.to, "/");
    if (tree_->links.network.size() == max_network_links)
        throw InputError(fmt::format("there are more than {} links", max_network_links));
    tree_->links.network.push_back(std::move(link));
}

void ClusterBuilder::feed(Feed feed) {
    tree_->links.feeds.push_back(std::move(feed));
}

void ClusterBuilder::take_down(const std::set<std::string>& hosts) {
    for (Handle vertex = 0; vertex < num_vertices(tree_->graph); ++vertex)
        if (ContainmentTree::Record& record = tree_->graph[vertex]; record.host)
            record.down |= hosts.contains(record.name);
}

Handle ClusterBuilder::root() const {
    Handle vertex = 0;
    while (tree_->graph[vertex].removed)
        ++vertex;
    while (tree_->graph[vertex].parent != ContainmentTree::none)
        vertex = tree_->graph[vertex].parent;
    return vertex;
}

Cluster ClusterBuilder::build() {
    return fold(*tree_, check(*tree_));
}

} // namespace allot
