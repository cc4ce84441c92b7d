#include "plugin/ledger/names.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace allot::plugin {
namespace {

std::string last_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

std::string without_root(const std::string& path) {
    return path.substr(std::min(path.find('/', 1), path.size()));
}

} // namespace

template <class Id>
void ResourceNames::Table<Id>::add(Id id, std::string path) {
    ids[path] = id;
    if (!path.empty())
        if (const auto [named, is_new] = ids.emplace(last_name(path), id); !is_new)
            named->second.reset();
    paths.resize(id + 1);
    paths[id] = std::move(path);
}

template <class Id>
bool ResourceNames::Table<Id>::has_own_name(Id id) const {
    return ids.at(last_name(paths[id])).has_value();
}

template <class Id>
std::optional<Id> ResourceNames::Table<Id>::find(const std::string& path, bool may_move) const {
    auto found = ids.find(path);
    if (found == ids.end() && may_move)
        found = ids.find(last_name(path));
    return found == ids.end() ? std::nullopt : found->second;
}

SavedMatches ResourceNames::name(const Holding& holding) {
    HoldingBuilder all = holding.open();
    std::ranges::sort(all.hosts);
    SavedMatches named;
    named.reserve(all.size());
    for (const OwnedMatch& match : all.matches)
        named.push_back(name(match, all));
    return named;
}

SavedMatch ResourceNames::name(const OwnedMatch& match, const HoldingBuilder& all) {
    const Cluster& cluster = *cluster_;
    SavedMatch named{.key = match.key,
                     .parent = match.parent_key,
                     .grant = match.grant,
                     .request = match.request,
                     .use = match.use,
                     .label = match.has_label() ? all.labels[match.label] : "",
                     .may_move = true,
                     .amount = match.amount,
                     .lent_until = match.lent_until};
    if (cluster.is_host(match.location)) {
        named.location = cluster.location(match.location).name;
        named.position =
            std::ranges::lower_bound(all.hosts, match.location, {}, &HostPosition::host)->position;
    } else {
        named.location = match.location == 0 ? "/" : cluster.path({match.location, 0});
        named.may_move = groups().has_own_name(match.location);
    }
    const Table<PartId>& table = parts_of(match.location);
    const std::vector<Part>& parts = cluster.layout_of(match.location).parts;
    const PartId end = match.use == Use::whole ? match.end : match.begin + 1;
    for (PartId part = match.begin; part < end; part = parts[part].end) {
        named.parts.push_back(table.paths[part]);
        named.may_move = named.may_move && table.has_own_name(part);
    }
    if (match.use == Use::drawn)
        named.type = cluster.types()[parts[match.begin].type].name;
    return named;
}

std::optional<LocationId> ResourceNames::find_location(const SavedMatch& match) {
    return match.is_on_host() ? find_host(match.location)
                              : groups().find(without_root(match.location), match.may_move);
}

std::optional<LocationId> ResourceNames::find_host(const std::string& name) const {
    try {
        return cluster_->resolve_host(name);
    } catch (const InputError&) {
        return std::nullopt; // several hosts could be meant, so it is reported as missing
    }
}

std::optional<PartId> ResourceNames::find_part(LocationId location, const SavedMatch& match,
                                               const std::string& path) {
    return parts_of(location).find(path, match.may_move);
}

const FeedsOfType* ResourceNames::find_feeds(const std::string& type) {
    if (!feeds_)
        feeds_ = feeds_by_type(*cluster_);
    const auto found =
        std::ranges::find(*feeds_, cluster_->find_type(type).value_or(no_type), &FeedsOfType::type);
    return found == feeds_->end() ? nullptr : &*found;
}

const ResourceNames::Table<PartId>& ResourceNames::parts_of(LocationId location) {
    Table<PartId>& table = parts_[cluster_->kind_of(location).layout];
    if (table.paths.empty()) {
        const std::vector<Part>& parts = cluster_->layout_of(location).parts;
        table.add(0, "");
        for (PartId id = 1; id < parts.size(); ++id)
            table.add(id, table.paths[parts[id].parent] + '/' + parts[id].name);
    }
    return table;
}

const ResourceNames::Table<LocationId>& ResourceNames::groups() {
    if (groups_.paths.empty())
        for (LocationId id = 0; id < cluster_->locations().size(); ++id)
            if (!cluster_->is_host(id))
                groups_.add(id, without_root(cluster_->path({id, 0})));
    return groups_;
}

std::string describe(const Cluster& cluster, const SavedMatches& matches) {
    struct Sum {
        std::string type;
        Amount amount = 0;
    };
    std::set<std::string> whole_locations;
    std::map<std::string, Sum> sums;
    for (const SavedMatch& match : matches) {
        for (const std::string& part : match.parts) {
            if (match.use == Use::slot || whole_locations.contains(match.location))
                continue;
            Sum& sum = sums[match.location == "/" && !part.empty() ? part : match.location + part];
            sum = {match.type, sum.amount + match.amount};
            if (part.empty())
                whole_locations.insert(match.location);
        }
    }

    constexpr std::size_t most = 8;
    std::string text;
    std::size_t shown = 0;
    for (auto entry = sums.begin(); entry != sums.end() && shown < most; ++entry) {
        text += (shown++ == 0 ? "" : ", ") + entry->first;
        if (const auto type = cluster.find_type(entry->second.type);
            type && cluster.types()[*type].is_pool())
            text += fmt::format(" ({})", cluster.types()[*type].measure(entry->second.amount));
    }
    return shown == sums.size() ? text : fmt::format("{} and {} more", text, sums.size() - shown);
}

} // namespace allot::plugin
