#include "plugin/ledger/names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

std::string location_name(const Cluster& cluster, LocationId location) {
    if (cluster.is_host(location))
        return cluster.location(location).name;
    return location == 0 ? "/" : cluster.path({location, 0});
}

std::string part_path(const Layout& layout, PartId part) {
    return part == 0 ? ""
                     : part_path(layout, layout.parts[part].parent) + '/' + layout.parts[part].name;
}

std::string last_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

} // namespace

NamedMatches name_matches(const Cluster& cluster, OwnedResources owned,
                          const NamedMatches& vanished) {
    Unfolder(cluster, owned).separate_locations();
    NamedMatches named;
    for (MatchId id = 0; id < owned.size(); ++id) {
        const Match& match = owned.placement.matches[id];
        const Layout& layout = cluster.layout_of(match.location);
        std::vector<std::string> parts{part_path(layout, match.begin)};
        if (match.use == Use::whole)
            for (PartId part = match.begin; (part = layout.parts[part].end) < match.end;)
                parts.push_back(part_path(layout, part));
        named.push_back({match.parent, match.request, match.use,
                         match.use == Use::slot ? owned.placement.labels[match.label] : "",
                         location_name(cluster, match.location), std::move(parts), match.amount,
                         owned.lent_until[id]});
    }
    for (NamedMatch match : vanished) {
        if (match.parent != top_level)
            match.parent += owned.size();
        named.push_back(std::move(match));
    }
    return named;
}

std::string describe(const NamedMatches& matches) {
    constexpr std::size_t most = 8;
    std::set<std::string> whole_locations;
    std::set<std::string> names;
    for (const NamedMatch& match : matches) {
        for (const std::string& part : match.parts) {
            if (match.use == Use::slot)
                continue;
            if (!whole_locations.contains(match.location))
                names.insert(match.location + part);
            if (part.empty())
                whole_locations.insert(match.location);
        }
    }
    std::string text;
    std::size_t shown = 0;
    for (auto name = names.begin(); name != names.end() && shown < most; ++name)
        text += (shown++ == 0 ? "" : ", ") + *name;
    return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

/// Takes each match as it is found, so that an allocation cannot collide even with itself.
class Resolver::Pass {
public:
    explicit Pass(Resolver& resolver) : resolver_(resolver), cluster_(resolver.cluster_) {}

    Found run(const NamedMatches& matches) {
        const std::vector<bool> filled = slots_with_content(matches);
        for (const NamedMatch& named : matches)
            places_.push_back(resolve(named, named.use != Use::slot || filled[places_.size()]));
        resolver_.occupancy_.give_back(taken_);
        return std::move(found_);
    }

private:
    /// Where the children of a named match go.
    struct Place {
        MatchId found = top_level;
        MatchId vanished = top_level;
        MatchId cover = top_level; ///< the outermost whole match around them
    };

    /// A slot goes with the last of its resources, so that they come back inside it.
    std::vector<bool> slots_with_content(const NamedMatches& matches) {
        std::vector<bool> filled(matches.size());
        for (MatchId id = matches.size(); id-- > 0;) {
            const NamedMatch& named = matches[id];
            const auto exists = [&](const std::string& path) {
                return resolver_.find(named.location, path).has_value();
            };
            if (named.parent != top_level && !filled[named.parent])
                filled[named.parent] =
                    named.use == Use::slot ? filled[id] : std::ranges::any_of(named.parts, exists);
        }
        return filled;
    }

    Place resolve(const NamedMatch& named, bool is_wanted) {
        const Place above = named.parent == top_level ? Place{} : places_[named.parent];
        Place place{above.found, top_level, above.cover};
        NamedMatch missing = named;
        missing.parts.clear();
        for (const std::string& path : named.parts) {
            const std::optional<Vertex> vertex = resolver_.find(named.location, path);
            if (!is_wanted || !vertex || !add(named, *vertex, above, place))
                missing.parts.push_back(path);
        }
        // A whole match holds whatever it contains today, so nothing is owed for what it has lost.
        if (!missing.parts.empty() && above.cover == top_level) {
            missing.parent = above.vanished;
            place.vanished = found_.vanished.size();
            found_.vanished.push_back(std::move(missing));
        }
        return place;
    }

    bool add(const NamedMatch& named, Vertex vertex, const Place& above, Place& place) {
        const Part& part = cluster_.part(vertex);
        Match match{above.found,     named.request, named.use, label(named),
                    vertex.location, vertex.part,   part.end,  named.amount};
        if (named.use == Use::drawn && !cluster_.types()[part.type].is_pool())
            return false;
        if (above.cover != top_level) {
            const Match& cover = found_.owned.placement.matches[above.cover];
            if (match.location != cover.location || match.begin < cover.begin ||
                match.end > cover.end)
                return false;
        } else if (named.use != Use::slot && named.lent_until == 0 && !take(match)) {
            return false;
        }
        place.found = found_.owned.add(match, named.lent_until);
        if (named.use == Use::whole && above.cover == top_level)
            place.cover = place.found;
        return true;
    }

    bool take(Match& match) {
        Occupancy& occupancy = resolver_.occupancy_;
        // A pool may have shrunk a little: memory does, from one kernel to the next.
        if (match.use == Use::drawn)
            match.amount =
                std::min(match.amount, occupancy.left_in_pool({match.location, match.begin}));
        Placement alone{{match}};
        alone.matches[0].parent = top_level;
        const std::vector<Hold> holds = holds_of(cluster_, alone);
        if ((match.use == Use::drawn && match.amount <= 0) || !occupancy.can_take(holds))
            return false;
        occupancy.take(holds);
        taken_.insert(taken_.end(), holds.begin(), holds.end());
        return true;
    }

    std::uint32_t label(const NamedMatch& named) {
        if (named.use != Use::slot)
            return 0;
        std::vector<std::string>& labels = found_.owned.placement.labels;
        const auto [known, is_new] = labels_.try_emplace(named.label, labels.size());
        if (is_new)
            labels.push_back(named.label);
        return known->second;
    }

    Resolver& resolver_;
    const Cluster& cluster_;
    Found found_;
    std::vector<Place> places_;
    std::vector<Hold> taken_;
    std::map<std::string, std::uint32_t> labels_;
};

Resolver::Resolver(Occupancy& occupancy) : occupancy_(occupancy), cluster_(occupancy.cluster()) {}

Resolver::Found Resolver::resolve(const NamedMatches& matches) {
    return Pass(*this).run(matches);
}

std::optional<Vertex> Resolver::find(const std::string& location_name, const std::string& path) {
    if (const std::optional<LocationId> location = find_location(location_name))
        if (const std::optional<PartId> part = find_part(*location, path))
            return Vertex{*location, *part};
    return std::nullopt;
}

std::optional<LocationId> Resolver::find_location(const std::string& name) const {
    if (name == "/")
        return 0;
    const bool is_host = !name.starts_with('/');
    if (const auto vertex = is_host ? std::nullopt : cluster_.find_path(name);
        vertex && vertex->part == 0)
        return vertex->location;
    const std::optional<LocationId> location = cluster_.find_location(last_name(name));
    return location && cluster_.is_host(*location) == is_host ? location : std::nullopt;
}

/// By its path, or else by its own name if no other part has that.
std::optional<PartId> Resolver::find_part(LocationId location, const std::string& path) {
    PartsByName& parts = parts_[cluster_.kind_of(location).layout];
    if (parts.empty()) {
        const Layout& layout = cluster_.layout_of(location);
        parts[""] = 0;
        for (PartId id = 1; id < layout.parts.size(); ++id) {
            parts[part_path(layout, id)] = id;
            if (const auto [named, is_new] = parts.emplace(layout.parts[id].name, id); !is_new)
                named->second.reset();
        }
    }
    auto found = parts.find(path);
    if (found == parts.end())
        found = parts.find(last_name(path));
    return found == parts.end() ? std::nullopt : found->second;
}

} // namespace allot::plugin
