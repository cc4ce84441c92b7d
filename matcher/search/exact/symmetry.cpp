#include "matcher/search/exact/symmetry.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <string>

namespace allot::matching {
namespace {

/// Ends a list within a key.
constexpr Amount separator = -1;

std::string filter_text(const Step& step) {
    if (step.filter == Step::unfiltered)
        return "";
    return step.request->ids.text() + " " + to_text(step.request->constraints);
}

} // namespace

Symmetry::Symmetry(Search& search)
    : search_(search), shapes_(search.plan.size()), grains_(search.cluster.types().size()) {
    const Plan& plan = search.plan;
    search.work.spend(16 * plan.size());
    std::map<std::pair<Key, std::string>, StepId> known;
    for (StepId id = plan.size() - 1; id > Plan::top; --id) {
        const Step& step = plan[id];
        Key key{Amount(step.use),           step.type,       step.share,
                Amount(step.takes_all),     step.needs_idle, Amount(step.together),
                shapes_[step.across_hosts], step.is_gpu_set};
        for (const StepId child : plan.children(step))
            key.insert(key.end(), {shapes_[child], plan[child].count});
        shapes_[id] = known.try_emplace({key, filter_text(step)}, id).first->second;
        if (shapes_[id] == id)
            distinct_shapes_.push_back(id);
        if (step.use == Use::drawn)
            grains_[step.type] =
                std::gcd(grains_[step.type], step.is_range ? step.unit : step.count);
    }
}

Amount Symmetry::signature_of(Vertex vertex) {
    Key only;
    if (vertex.part == 0)
        add_location_signatures(vertex.location, true, only);
    else
        add_signatures(vertex, true, only);
    return only.front();
}

/// Many hosts carry the very same load, so their signatures are remembered by it.
void Symmetry::add_location_signatures(LocationId location, bool even_if_useless, Key& signatures) {
    const PartialPlacement& partial = search_.partial;
    if (search_.cluster_index.has_locations_inside(location))
        return add_signatures({location, 0}, even_if_useless, signatures);

    const bool named = std::ranges::binary_search(search_.targets.atypical(Plan::top), location);
    Key key{search_.cluster.location(location).kind,
            named ? location : no_location,
            even_if_useless,
            partial.base().is_drained(location),
            partial.is_matched_node(location),
            search_.classes().id_of(location)};
    search_.footprint.identify(location, key);
    const std::span<const bits::Word> words = partial.load(location).words();
    key.insert(key.end(), words.begin(), words.end());
    partial.for_each_rival(location, [&](const Match& rival) {
        key.insert(key.end(), {rival.parent, rival.begin});
    });
    search_.work.spend(4);
    const auto [known, is_new] = by_load_.try_emplace(std::move(key));
    if (is_new)
        add_signatures({location, 0}, even_if_useless, known->second);
    signatures.insert(signatures.end(), known->second.begin(), known->second.end());
}

/// A vertex that nothing can land on is left out, and its children stand in its place.
void Symmetry::add_signatures(Vertex vertex, bool even_if_useless, Key& signatures) {
    Key key = describe(vertex, even_if_useless);
    const std::size_t own = key.size();
    Key& children = key.empty() ? signatures : key;
    for (Vertex child{vertex.location, vertex.part + 1}; child.part < search_.end_of(vertex);
         child.part = search_.end_of(child))
        add_signatures(child, false, children);
    if (vertex.part == 0)
        for (LocationId child = vertex.location + 1;
             child < search_.cluster.location(vertex.location).end;
             child = search_.cluster.location(child).end)
            add_location_signatures(child, false, children);
    if (own == 0)
        return;
    std::sort(key.begin() + Amount(own), key.end());
    signatures.push_back(signatures_.try_emplace(std::move(key), signatures_.size()).first->second);
}

/// What can land on the vertex itself; empty if nothing can.
Symmetry::Key Symmetry::describe(Vertex vertex, bool even_if_useless) {
    search_.work.spend(1 + distinct_shapes_.size() / 4);
    Key key;
    for (const StepId shape : distinct_shapes_)
        if (search_.targets.include(shape, vertex) &&
            search_.partial.is_open_to(search_.plan[shape], vertex))
            key.push_back(shape);
    const bool counts = search_.footprint.counts(vertex);
    if (key.empty() && !even_if_useless && !counts)
        return key;
    key.push_back(separator);
    if (counts) {
        const Footprint cost = search_.footprint.cost_of(vertex);
        key.insert(key.end(), cost.begin(), cost.end());
        key.push_back(search_.footprint.is_spread_zone(vertex));
    }

    // Whether the vertex lies in a host decides where the slots inside its instances may go.
    key.push_back(separator);
    for (const StepId shape : distinct_shapes_)
        if (search_.plan[shape].is_slot())
            key.insert(key.end(), {search_.targets.copy_lies_at(shape, vertex),
                                   search_.plan.at(shape, vertex)});
    search_.partial.for_each_rival(vertex.location, [&](const Match& rival) {
        if (rival.begin == vertex.part)
            key.push_back(rival.parent);
    });
    key.push_back(separator);

    const TypeId type = search_.cluster_index.type_of(vertex);
    // Where links must be kept to, it matters which GPU this is.
    if (type == search_.cluster_index.gpu && search_.plan.requires_links() &&
        !search_.cluster_index.tables(vertex.location).gpu_links.is_complete())
        key.insert(key.end(), {search_.cluster.kind_of(vertex.location).layout, vertex.part});
    const bool is_drawn_from =
        search_.cluster.types()[type].is_pool() ||
        (type == search_.cluster_index.gpu && search_.plan[Plan::top].largest_share > 0);
    key.push_back(is_drawn_from ? search_.partial.load(vertex.location).left(vertex.part) : 0);
    grains_[type] = std::gcd(grains_[type], key.back());
    return key;
}

} // namespace allot::matching
