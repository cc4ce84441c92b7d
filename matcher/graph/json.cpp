#include "matcher/graph/json.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"

namespace allot {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuIdentity, gpu, uuid, bus_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuLink, a, b, bandwidth, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkLink, from, to, is_from_host, bandwidth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Feed, pool, hosts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Links, network, feeds)
} // namespace allot

namespace nlohmann {

template <>
struct adl_serializer<allot::IdSet> {
    static void to_json(json& out, const allot::IdSet& ids) { out = ids.text(); }
    static void from_json(const json& in, allot::IdSet& ids) {
        ids = allot::IdSet::parse(in.get<std::string>());
    }
};

/// A row without keys, since there may be a million.
template <>
struct adl_serializer<allot::Location> {
    static void to_json(json& out, const allot::Location& location) {
        out = json::array({location.kind, location.parent, location.end, location.name, location.id,
                           location.rank});
        if (!location.gpus.empty())
            out.push_back(location.gpus);
    }
    static void from_json(const json& in, allot::Location& location) {
        location = {in.at(0), in.at(1), in.at(2), in.at(3), in.at(4), in.at(5)};
        if (in.size() > 6)
            in.at(6).get_to(location.gpus);
    }
};

} // namespace nlohmann

namespace allot {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, name, unit, unit_size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Part, type, parent, end, name, id, properties, size, down,
                                   cpuset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Layout, parts, gpu_links)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Kind, layout, properties, host, down, children,
                                                absent)

namespace {

void require(bool holds) {
    if (!holds)
        throw InputError("the folded cluster refers to something that it lacks");
}

/// Parts or locations: each must lie within the range of an earlier one, so that every walk ends.
template <typename Entry>
void check_preorder(const std::vector<Entry>& entries) {
    require(!entries.empty() && entries[0].end == entries.size());
    for (std::size_t id = 1; id < entries.size(); ++id)
        require(entries[id].parent < id && entries[id].end > id &&
                entries[id].end <= entries[entries[id].parent].end);
}

Cluster cluster_in(const nlohmann::json& json) {
    std::vector<Type> types = json.at("types");
    std::vector<Layout> layouts = json.at("layouts");
    std::vector<Kind> kinds = json.at("kinds");
    std::vector<Location> locations = json.at("locations");
    require(types.size() <= max_types);
    for (const Layout& layout : layouts) {
        check_preorder(layout.parts);
        for (const Part& part : layout.parts)
            require(part.type < types.size());
        const auto is_gpu = [&](const Part& part) { return types[part.type].name == "gpu"; };
        require(layout.gpu_links.empty() ||
                std::cmp_less_equal(std::ranges::count_if(layout.parts, is_gpu), max_linked_gpus));
    }
    for (KindId id = 0; id < kinds.size(); ++id)
        require(kinds[id].layout < layouts.size() &&
                std::ranges::all_of(kinds[id].children, [id](KindId child) { return child < id; }));
    check_preorder(locations);
    for (const Location& location : locations)
        require(location.kind < kinds.size());
    return {std::move(types), std::move(layouts), std::move(kinds), std::move(locations),
            json.value("links", Links{})};
}

} // namespace

std::string to_json(const Cluster& cluster) {
    nlohmann::json json;
    json["types"] = cluster.types();
    json["layouts"] = cluster.layouts();
    json["kinds"] = cluster.kinds();
    json["locations"] = cluster.locations();
    json["links"] = cluster.links();
    return json_text(json);
}

bool is_folded_json(std::string_view text) {
    return text.starts_with(R"({"kinds":)"); // Members are written in alphabetical order.
}

Cluster cluster_from_json(std::string_view text) {
    try {
        return cluster_in(parse_json(text));
    } catch (const nlohmann::json::exception& error) {
        throw InputError(std::string("the folded cluster is malformed: ") + error.what());
    }
}

} // namespace allot
