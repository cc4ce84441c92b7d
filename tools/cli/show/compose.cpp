#include "tools/cli/show/compose.hpp"

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/show/group_by.hpp"
#include "tools/cli/show/link_panels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace allot::cli {
namespace {

constexpr std::size_t most_panels = 12;
/// Fewer hosts are quicker to read off the panels.
constexpr std::size_t fewest_mapped_hosts = 20;
constexpr std::size_t map_columns = 64;
constexpr std::size_t map_rows = 16;
/// No type has a space in its name.
constexpr const char* properties_column = "its properties";

using Locations = std::vector<LocationId>;

/// The usual types come first, in the usual order.
auto place_of(std::string_view type) {
    static constexpr std::string_view order[] = {"node", "storage_node", "core", "hwthread",
                                                 "gpu",  "memory",       "ssd"};
    return std::ranges::find(order, type);
}

Cell cell_of(const LocationState& here, PartId part) {
    const Amount shared = here.shares_of(part);
    const Status status =
        shared > 0 && shared < whole_gpu ? Status{State::partly_held} : here.status(part);
    return {here.parts()[part].name,
            here.parts()[part].id,
            status,
            letter_of(status, here.mark_in(part).letter),
            part,
            shared};
}

class Composer {
public:
    Composer(const Scene& scene, const View& view)
        : scene_(scene), cluster_(*scene.cluster), view_(view),
          focus_(view.focus || scene.grants.size() != 1 ? view.focus : scene.grants.data()),
          usage_(usage_of(scene, focus_)) {}

    Picture compose() && {
        Locations every(cluster_.locations().size());
        std::iota(every.begin(), every.end(), 0);
        std::erase_if(every, [this](LocationId id) { return cluster_.kind_of(id).absent; });
        Picture picture{scene_.cluster};
        picture.panels.push_back(totals(every));
        if (cluster_.hosts().size() >= fewest_mapped_hosts &&
            std::ranges::any_of(cluster_.hosts(),
                                [this](LocationId host) { return !is_idle(host); }))
            picture.panels.push_back(map());

        std::erase_if(every, [this](LocationId location) { return !is_wanted(location); });
        std::stable_partition(every.begin(), every.end(),
                              [this](LocationId location) { return cluster_.is_host(location); });
        add_location_panels(every, picture);
        std::erase_if(every, [this](LocationId location) { return !cluster_.is_host(location); });
        add_links(every, state(0), view_.all, picture);
        if (!picture.footnote.empty())
            picture.footnote += "To see more, use --nodes, --all or an allocation's id.";
        picture.holders = std::move(usage_.holders);
        return picture;
    }

private:
    LocationState state(LocationId location) const {
        return {cluster_, location, usage_.locations[location]};
    }
    bool is_idle(LocationId location) const {
        return usage_.locations[location] == LocationUsage{} && !cluster_.kind_of(location).down;
    }

    bool is_wanted(LocationId location) const {
        const LocationUsage& usage = usage_.locations[location];
        const auto in_focus = [](Mark mark) { return mark.holder >= 0; };
        if (view_.focus && std::ranges::none_of(usage.whole, in_focus) &&
            std::ranges::none_of(usage.drawn,
                                 [&](auto& draw) { return in_focus(draw.first.second); }))
            return false;
        return (view_.only.empty() || view_.only.contains(location)) &&
               (cluster_.is_host(location) || cluster_.layout_of(location).parts.size() > 1);
    }

    void add_location_panels(const Locations& locations, Picture& picture) const {
        // Groups that differ only in the hosts inside them look the same here.
        const auto kind_of = [this](LocationId location) {
            const Kind& kind = cluster_.kind_of(location);
            return std::tie(kind.layout, kind.properties);
        };
        std::vector<Locations> groups = group_by(locations, [&](LocationId location) {
            return std::pair{kind_of(location),
                             std::tie(cluster_.kind_of(location).down, usage_.locations[location])};
        });
        const std::size_t limit = view_.all ? groups.size() : most_panels;
        std::vector<Locations> kinds = group_by(locations, kind_of);
        const bool summarise =
            groups.size() > std::max(limit, kinds.size()) && !view_.focus && view_.only.empty();
        if (summarise) {
            picture.footnote = fmt::format("These are in {} different states. ", groups.size());
            groups = std::move(kinds);
        }
        if (groups.size() > limit) {
            picture.footnote +=
                fmt::format("{} left out. ", counted(groups.size() - limit, "group"));
            groups.resize(limit);
        }
        for (const Locations& group : groups) {
            Panel& panel =
                picture.panels.emplace_back(summarise ? summary(group) : detail(group[0]));
            name_after(group, panel);
        }
    }

    void name_after(const Locations& group, Panel& panel) const {
        panel.locations = group;
        panel.title = names_of(group);
        panel.caption = counted(group.size(), state(group[0]).type(0).name);
        if (std::ranges::all_of(group, [&](LocationId id) { return cluster_.kind_of(id).down; }))
            panel.caption += ", down";
        else if (std::ranges::all_of(group,
                                     [&](LocationId id) { return usage_.locations[id].drained; }))
            panel.caption += ", drained";
        std::string_view separator = ": ";
        for (const std::string& property : cluster_.kind_of(group[0]).properties)
            panel.caption += std::string(std::exchange(separator, " ")) + property;
    }

    std::string names_of(std::span<const LocationId> locations) const {
        std::vector<std::string_view> names;
        for (const LocationId location : locations)
            names.emplace_back(cluster_.location(location).name);
        // Racks often mix two series of names, which fold only when apart.
        std::ranges::stable_sort(names, {}, stem_of);
        return fold_hostlist(names);
    }

    Gauges measure(std::span<const LocationId> locations) const {
        Gauges gauges;
        std::map<KindId, std::pair<LocationId, Amount>> idle;
        for (const LocationId location : locations)
            if (is_idle(location))
                ++idle.try_emplace(cluster_.location(location).kind, location, 0)
                      .first->second.second;
            else
                state(location).measure_all(gauges);
        for (const auto& [kind, sample] : idle) {
            Gauges one;
            state(sample.first).measure_all(one);
            for (const auto& [type, gauge] : one) {
                gauges[type].type = type;
                for (const auto& [status, amount] : gauge.shares)
                    gauges[type].shares[status] += amount * sample.second;
            }
        }
        return gauges;
    }

    Panel summary(const Locations& locations) const {
        Panel panel{.subject = Panel::Subject::summary, .columns = {""}};
        Gauges gauges = measure(locations);
        const KnownTypes& known = cluster_.known();
        if (!view_.all && gauges[known.core].shares == gauges[known.hwthread].shares)
            gauges.erase(known.hwthread);
        for (auto& [type, gauge] : gauges)
            if (!gauge.shares.empty())
                panel.rows.push_back(
                    {cluster_.types()[type].name, {Field{.gauge = std::move(gauge)}}});
        std::ranges::stable_sort(panel.rows, {},
                                 [](const Row& row) { return place_of(row.label); });
        return panel;
    }

    Panel totals(const Locations& every) const {
        Panel panel = summary(every);
        panel.subject = Panel::Subject::cluster;
        panel.title = cluster_.location(0).name;
        panel.caption = counted(cluster_.hosts().size(), "host");
        if (focus_)
            panel.caption += ", " + title_of(*focus_);
        if (scene_.grants.size() > 1)
            panel.caption += ", " + (focus_ ? counted(scene_.grants.size() - 1, "other")
                                            : counted(scene_.grants.size(), "allocation"));
        return panel;
    }

    Cell map_cell(std::span<const LocationId> hosts) const {
        std::set<State> states;
        for (const LocationId host : hosts) {
            if (is_idle(host) || usage_.locations[host].whole.empty()) {
                states.insert(state(host).status(0).state);
                continue;
            }
            const LocationState busy = state(host);
            states.insert(State::held);
            for (PartId part = 1; part < busy.parts().size(); ++part)
                if (busy.type(part).name == "core" && busy.status(part).state == State::free)
                    states.insert(State::free);
        }
        const bool mixed = states.contains(State::free) && states.contains(State::held);
        const Status status{mixed && states.size() == 2 ? State::partly_held : *states.rbegin()};
        return {names_of(hosts), -1, status, letter_of(status)};
    }

    /// A row for each rack, if that makes few enough. Otherwise rows are simply full.
    std::vector<Locations> map_lines(std::size_t hosts_per_cell) const {
        const Locations& hosts = cluster_.hosts();
        std::vector<Locations> racks =
            group_by(hosts, [this](LocationId id) { return cluster_.location(id).parent; });
        if (racks.size() <= map_rows && std::ranges::all_of(racks, [](const Locations& rack) {
                return rack.size() <= map_columns;
            }))
            return racks;
        std::size_t next = 0;
        return group_by(hosts, [&](LocationId) { return next++ / (hosts_per_cell * map_columns); });
    }

    Panel map() const {
        const std::size_t per_cell = (cluster_.hosts().size() - 1) / (map_rows * map_columns) + 1;
        Panel panel{Panel::Subject::map, "hosts", fmt::format("{} to a cell", per_cell)};
        panel.columns = {""};
        std::set<State> states;
        for (const Locations& line : map_lines(per_cell)) {
            Field field;
            for (std::size_t at = 0; at < line.size(); at += per_cell) {
                field.cells.push_back(map_cell({&line[at], std::min(per_cell, line.size() - at)}));
                states.insert(field.cells.back().status.state);
            }
            panel.rows.push_back({names_of(line), {std::move(field)}});
        }
        constexpr const char* meanings[] = {"free", "some cores free", "no core free", "drained",
                                            "down"};
        for (const State state : states)
            panel.key.push_back({{state}, {letter_of({state})}, meanings[static_cast<int>(state)]});
        return panel;
    }

    /// A row for each socket or domain, and a column for each type in those.
    Panel detail(LocationId location) const {
        const LocationState here = state(location);
        Panel panel;
        std::map<PartId, std::map<std::string, Field>> rows;
        for (const PartId part : here.shown_parts()) {
            const Type& type = here.type(part);
            if (std::ranges::count(panel.columns, type.name) == 0)
                panel.columns.push_back(type.name);
            Field& field = rows[here.row_of(part)][type.name];
            if (type.is_pool())
                here.measure(part, field.gauge ? *field.gauge : field.gauge.emplace());
            else
                field.cells.push_back(cell_of(here, part));
        }
        std::ranges::stable_sort(panel.columns, {}, place_of);
        for (auto& [part, fields] : rows)
            fields[properties_column].properties = here.parts()[part].properties;
        if (std::ranges::any_of(
                rows, [&](auto& row) { return !here.parts()[row.first].properties.empty(); }))
            panel.columns.emplace_back(properties_column);
        for (auto& [part, fields] : rows) {
            const std::string label =
                part == 0
                    ? here.type(0).name
                    : cluster_.path({location, part}).substr(cluster_.path({location}).size() + 1);
            Row& row = panel.rows.emplace_back(Row{label});
            for (const std::string& column : panel.columns)
                row.fields.push_back(std::move(fields[column]));
        }
        if (rows.contains(0))
            std::rotate(panel.rows.begin(), panel.rows.begin() + 1, panel.rows.end());
        panel.key = key_of(here, usage_.locations[location]);
        return panel;
    }

    std::vector<KeyEntry> key_of(const LocationState& here, const LocationUsage& usage) const {
        std::map<Status, std::set<std::uint32_t>> letters;
        for (PartId part = 1; part < here.parts().size(); ++part)
            if (!here.is_row(part) && here.status(part).state != State::free)
                letters[here.status(part)].insert(here.mark_in(part).letter);
        for (const auto& [draw, amount] : usage.drawn)
            letters[{State::held, draw.second.holder}].insert(draw.second.letter);

        std::vector<KeyEntry> key;
        for (const auto& [status, used] : letters) {
            KeyEntry& entry =
                key.emplace_back(KeyEntry{status, {letter_of(status, *used.begin())}});
            if (status.holder >= 0 && used.size() > 1)
                entry.letters += {'-', letter_of(status, *used.rbegin())};
            if (status.state != State::held)
                entry.meaning = status.state == State::down ? "down" : "drained";
            else
                entry.meaning =
                    status.holder >= 0 ? usage_.holders[status.holder] : "held by others";
        }
        if (std::ranges::any_of(usage.drawn, [&](auto& draw) {
                return cell_of(here, draw.first.first).status.state == State::partly_held;
            }))
            key.push_back({{State::partly_held}, "+", "shared, with some left"});
        return key;
    }

    const Scene& scene_;
    const Cluster& cluster_;
    const View& view_;
    const ShownGrant* focus_; ///< a lone allocation is in focus unasked
    ClusterUsage usage_;
};

} // namespace

Picture compose(const Scene& scene, const View& view) {
    return Composer(scene, view).compose();
}

} // namespace allot::cli
