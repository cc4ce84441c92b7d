// The JSON that `allot show` reads from allotd, and the JSON that it prints.

#include "matcher/graph/json.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "tools/cli/show/gpu_bundles.hpp"
#include "tools/cli/show/picture.hpp"
#include "tools/command/command.hpp"

namespace allot::cli {
namespace {

constexpr std::pair<State, const char*> states[] = {{State::free, "free"},
                                                    {State::held, "held"},
                                                    {State::drained, "drained"},
                                                    {State::down, "down"}};

void require(bool holds) {
    if (!holds)
        throw Failure(exit_failure, "allotd's state refers to something that its cluster lacks");
}

Placement placement_in(const OrderedJson& json, const Cluster& cluster) {
    Placement placement{.labels = json.at("labels")};
    for (const OrderedJson& row : json.at("matches")) {
        const Match match{row.at(0), row.at(1), row.at(2), row.at(3),
                          row.at(4), row.at(5), row.at(6), row.at(7)};
        require((match.parent == top_level || match.parent < placement.matches.size()) &&
                (match.use != Use::slot || match.label < placement.labels.size()) &&
                match.location < cluster.locations().size() && match.begin <= match.end &&
                match.end <= cluster.layout_of(match.location).parts.size());
        placement.matches.push_back(match);
    }
    return placement;
}

Scene scene_in(const OrderedJson& json) {
    Scene scene{std::make_shared<const Cluster>(cluster_from_json(json_text(json.at("cluster"))))};
    const Cluster& cluster = *scene.cluster;
    for (const OrderedJson& grant : json.at("allocations"))
        scene.grants.push_back({grant.at("id"), grant.at("name").is_null() ? "" : grant.at("name"),
                                placement_in(grant.at("placement"), cluster)});
    json.at("drained").get_to(scene.drained);
    for (const LocationId host : scene.drained)
        require(host < cluster.locations().size());
    return scene;
}

OrderedJson amounts_of(const Cluster& cluster, const Gauge& gauge) {
    OrderedJson json{{"total", gauge.total()}};
    for (const auto& [state, name] : states)
        json[name] = gauge.amount(state);
    if (const Type& type = cluster.types()[gauge.type]; type.is_pool())
        json["unit"] = bytes_in_unit(type.unit) ? "B" : type.unit;
    return json;
}

OrderedJson part_of(const Picture& picture, const Panel& panel, const Cell& cell) {
    const State shown = cell.shared > 0 ? State::held : cell.status.state;
    const auto* state = std::ranges::find_if(states, [&](auto& row) { return row.first == shown; });
    OrderedJson json{{"name", cell.name}, {"state", state->second}};
    const Part& part = picture.cluster->part({panel.locations[0], cell.part});
    if (!part.properties.empty())
        json["properties"] = part.properties;
    if (cell.shared > 0)
        json["shared"] = static_cast<double>(cell.shared) / whole_gpu;
    if (cell.status.holder >= 0)
        json["holder"] = picture.holders[cell.status.holder];
    return json;
}

OrderedJson entry_of(const GpuBundle& bundle) {
    OrderedJson json{{"between", bundle.gpus.text()}};
    if (bundle.to_switch)
        json["switch"] = *bundle.to_switch;
    if (bundle.bandwidth > 0)
        json["bandwidth_mbit_s"] = bundle.bandwidth;
    else
        json["connections"] = bundle.count;
    return json;
}

OrderedJson entry_of(const LinkBundle& bundle) {
    OrderedJson json{{"switch", fold_hostlist(bundle.switches)}, {"to", fold_hostlist(bundle.to)}};
    if (bundle.bandwidth > 0)
        json["bandwidth_mbit_s"] = bundle.bandwidth;
    return json;
}

OrderedJson group_of(const Picture& picture, const Panel& panel) {
    const Cluster& cluster = *picture.cluster;
    const Vertex first{panel.locations[0]};
    OrderedJson json{{"names", panel.title},
                     {"count", panel.locations.size()},
                     {"type", cluster.types()[cluster.part(first).type].name},
                     {"properties", cluster.properties(first)},
                     {"parts", OrderedJson::object()}};
    for (const Row& row : panel.rows)
        for (std::size_t column = 0; column < row.fields.size(); ++column) {
            const Field& field = row.fields[column];
            if (!field.properties.empty())
                json["row_properties"][row.label] = field.properties;
            if (field.gauge)
                json["parts"][row.label][panel.columns[column]] = amounts_of(cluster, *field.gauge);
            for (const Cell& cell : field.cells)
                json["parts"][row.label][panel.columns[column]].push_back(
                    part_of(picture, panel, cell));
        }
    for (const LocationId host : panel.locations)
        for (const GpuIdentity& gpu : cluster.location(host).gpus)
            json["gpu_ids"].push_back({{"host", cluster.location(host).name},
                                       {"gpu", gpu.gpu},
                                       {"uuid", gpu.uuid},
                                       {"bus_id", gpu.bus_id}});
    for (const GpuBundle& bundle : gpu_bundles_of(cluster.layout_of(first.location)))
        json["gpu_links"].push_back(entry_of(bundle));
    return json;
}

} // namespace

Scene scene_from_json(std::string_view text) {
    try {
        return scene_in(parse_ordered_json(text));
    } catch (const OrderedJson::exception& error) {
        throw Failure(exit_failure, std::string("allotd is of another release: ") + error.what());
    }
}

std::string to_json(const Picture& picture) {
    const Cluster& cluster = *picture.cluster;
    OrderedJson json{{"name", cluster.location(0).name},
                     {"totals", OrderedJson::object()},
                     {"groups", OrderedJson::array()}};
    for (const Panel& panel : picture.panels) {
        if (panel.subject == Panel::Subject::detail)
            json["groups"].push_back(group_of(picture, panel));
        if (panel.subject == Panel::Subject::cluster)
            for (const Row& row : panel.rows)
                if (const std::optional<Gauge>& gauge = row.fields[0].gauge)
                    json["totals"][row.label] = amounts_of(cluster, *gauge);
    }
    for (const LinkBundle& bundle : picture.network)
        json["links"].push_back(entry_of(bundle));
    for (const auto& [feed, gauge] : picture.feeds)
        json["feeds"].push_back({{"pool", feed.pool},
                                 {"hosts", fold_hostlist(feed.hosts)},
                                 {"amounts", amounts_of(cluster, gauge)}});
    return json_text(json) + '\n';
}

} // namespace allot::cli
