#include "plugin/ledger/promise.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

namespace allot::plugin {
namespace {

/// For each match of a holding, when its loan is due.
std::map<MatchKey, Time> loans_by_key(const HoldingBuilder& all) {
    std::map<MatchKey, Time> loans;
    for (const OwnedMatch& match : all.matches)
        loans.emplace(match.key, match.lent_until);
    return loans;
}

std::set<LocationId> hosts_given_up(const HoldingBuilder& before, const HoldingBuilder& after) {
    std::set<LocationId> hosts;
    for (const HostPosition& listed : before.hosts)
        hosts.insert(listed.host);
    for (const HostPosition& listed : after.hosts)
        hosts.erase(listed.host);
    return hosts;
}

/// Keeps the matches in `kept`, and those that they hang on.
void keep_with_ancestors(SavedMatches& matches, std::set<MatchKey> kept) {
    for (std::size_t index = matches.size(); index-- > 0;)
        if (kept.contains(matches[index].key))
            kept.insert(matches[index].parent);
    std::erase_if(matches, [&](const SavedMatch& match) { return !kept.contains(match.key); });
}

/// What is missing is released and lent along with the match that it hangs on. A host that has
/// left the cluster is the exception, since the holder cannot have named it.
SavedMatches still_missing(SavedMatches missing, const HoldingBuilder& before,
                           const HoldingBuilder& after, ResourceNames& names) {
    std::map<MatchKey, Time> old_loans = loans_by_key(before);
    std::map<MatchKey, Time> new_loans = loans_by_key(after);
    const std::set<LocationId> given_up = hosts_given_up(before, after);
    std::set<MatchKey> kept;
    for (SavedMatch& match : missing) {
        const bool has_parent = old_loans.contains(match.parent);
        const bool keeps_parent = new_loans.contains(match.parent);
        old_loans[match.key] = match.lent_until;
        if (has_parent && keeps_parent && old_loans[match.parent] != new_loans[match.parent] &&
            (match.lent_until == 0 || match.lent_until == old_loans[match.parent]))
            match.lent_until = new_loans[match.parent];

        const std::optional<LocationId> location = names.find_location(match);
        const bool goes =
            (has_parent && !keeps_parent) || (location && given_up.contains(*location));
        if (goes && (location || !match.is_on_host()))
            continue;
        new_loans[match.key] = match.lent_until;
        if (match.use != Use::slot)
            kept.insert(match.key);
    }
    keep_with_ancestors(missing, std::move(kept));
    for (SavedMatch& match : missing)
        if (!new_loans.contains(match.parent) &&
            !std::ranges::binary_search(missing, match.parent, {}, &SavedMatch::key))
            match.parent = 0;
    return missing;
}

} // namespace

std::shared_ptr<const Promise> promise_after(const Promise& promise, const Holding& before,
                                             const Holding& after, ResourceNames& names) {
    Promise next{
        {}, still_missing(promise.missing, before.open(), after.open(), names), promise.contested};
    if (next.missing.empty())
        return nullptr;
    std::ranges::merge(names.name(after), next.missing, std::back_inserter(next.matches), {},
                       &SavedMatch::key, &SavedMatch::key);
    return std::make_shared<const Promise>(std::move(next));
}

} // namespace allot::plugin
