#include "plugin/ledger/journal.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

template <class Map>
std::optional<typename Map::mapped_type> value_in(const Map& map,
                                                  const typename Map::key_type& key) {
    const auto found = map.find(key);
    return found == map.end() ? std::nullopt : std::optional(found->second);
}

void compare_rows(const SavedMatches& before, SavedMatches after, RecordChange& change) {
    for (const SavedMatch& old : before)
        if (!std::ranges::binary_search(after, old.key, {}, &SavedMatch::key))
            change.erased.push_back(old.key);
    for (SavedMatch& match : after)
        if (const auto old = std::ranges::lower_bound(before, match.key, {}, &SavedMatch::key);
            old == before.end() || *old != match)
            change.written.push_back(std::move(match));
}

RecordChange change_of(const std::optional<Allocation>& before, const Allocation& after,
                       ResourceNames& names) {
    RecordChange change;
    if (!before || before->terms != after.terms)
        change.terms = after.terms;
    if (!before) {
        change.written = after.resources(names);
    } else if (!before->promise && !after.promise) {
        const auto [removed, added] = difference(before->holding, after.holding);
        compare_rows(names.name(removed), names.name(added), change);
    } else if (before->promise != after.promise) {
        compare_rows(before->resources(names), after.resources(names), change);
    }
    return change;
}

} // namespace

void Journal::Originals::prepend(Originals earlier) {
    earlier.allocations.merge(allocations);
    earlier.drains.merge(drains);
    earlier.requests.merge(requests);
    earlier.blocks.merge(blocks);
    earlier.properties.merge(properties);
    earlier.has_new_number = earlier.has_new_number || has_new_number;
    *this = std::move(earlier);
}

void Journal::note(Number number, const Allocation* original) {
    if (kept_ && !unsaved_.allocations.contains(number))
        unsaved_.allocations[number] = original ? std::optional(*original) : std::nullopt;
}

void Journal::note_drain(const std::string& host, const Drains& drains) {
    if (kept_)
        unsaved_.drains.try_emplace(host, value_in(drains, host));
}

void Journal::note_request(Number number, const SavedRequests& requests) {
    if (kept_)
        unsaved_.requests.try_emplace(number, value_in(requests, number));
}

void Journal::note_block(const std::string& name, const ResourceBlocks& blocks) {
    if (kept_)
        unsaved_.blocks.try_emplace(name, value_in(blocks.definitions(), name));
}

void Journal::note_properties(const std::string& host, const PropertyEdits& properties) {
    if (kept_)
        unsaved_.properties.try_emplace(host, value_in(properties, host).value_or(Properties{}));
}

Changes Journal::begin_save(const std::map<Number, Allocation>& allocations, const Drains& drains,
                            const SavedRequests& requests, const ResourceBlocks& blocks,
                            const PropertyEdits& properties, Number next_number,
                            ResourceNames& names) {
    saving_ = std::exchange(unsaved_, {});
    Changes changes{next_number};
    for (const auto& [number, original] : saving_.allocations) {
        if (const auto now = allocations.find(number); now != allocations.end())
            changes.records[number] = change_of(original, now->second, names);
        else if (original)
            changes.ended.push_back(number);
    }
    for (const auto& [host, original] : saving_.drains)
        changes.drains[host] = value_in(drains, host);
    for (const auto& [number, original] : saving_.requests)
        changes.requests[number] = value_in(requests, number);
    for (const auto& [name, original] : saving_.blocks)
        changes.blocks[name] = value_in(blocks.definitions(), name);
    for (const auto& [host, original] : saving_.properties)
        changes.properties[host] = properties.at(host);
    return changes;
}

void Journal::postpone_save() {
    unsaved_.prepend(std::exchange(saving_, {}));
}

Journal::Originals Journal::abandon_save() {
    postpone_save();
    return std::exchange(unsaved_, {});
}

void Journal::name_originals(ResourceNames& names) {
    for (Originals* originals : {&unsaved_, &saving_})
        for (auto& [number, original] : originals->allocations)
            if (original)
                original = {original->terms,
                            {},
                            std::make_shared<const Promise>(Promise{original->resources(names)})};
}

} // namespace allot::plugin
