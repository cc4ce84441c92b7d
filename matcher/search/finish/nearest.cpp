#include "matcher/search/finish/nearest.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace allot::matching {
namespace {

/// Chooses for one copy of a slot, on one location.
class Chooser {
public:
    Chooser(Search& search, std::vector<Match>& matches, std::span<const MatchId> siblings,
            LocationId location)
        : search_(search), matches_(matches), siblings_(siblings), location_(location),
          parts_(search.cluster_index.tables(location).parts) {
        const KnownTypes& known = search.cluster.known();
        add_users(set_of(known.gpu));
        if (users_.empty())
            add_users(set_of(known.core) | set_of(known.hwthread));
    }

    /// Several devices go to users that lie far apart: two NICs for four GPUs to the first and
    /// third.
    void move(std::span<const MatchId> devices) {
        if (users_.empty())
            return;
        std::vector<PartId> free = candidates(devices);
        for (std::size_t nth = 0; nth < devices.size(); ++nth) {
            const PartId device = take_nearest(free, users_[nth * users_.size() / devices.size()]);
            matches_[devices[nth]].begin = device;
            matches_[devices[nth]].end = parts_[device].end;
        }
    }

private:
    void add_users(TypeSet types) {
        for (const MatchId id : siblings_)
            for (PartId part = matches_[id].begin;
                 matches_[id].location == location_ && part < matches_[id].end;
                 part = parts_[part].end)
                if (includes(types, set_of(parts_[part].type)))
                    users_.push_back(part);
        std::ranges::sort(users_);
    }

    std::vector<PartId> candidates(std::span<const MatchId> devices) {
        const StepId step = search_.partial.step_of(devices.front());
        const Match& first = matches_[devices.front()];
        const Match& slot = matches_[first.parent];
        PartId scope = slot.location == location_ ? slot.begin : 0;
        // Where the job must keep to one NUMA domain, so must its devices.
        const Zones* zones = search_.footprint.zones(measure::within);
        if (const bits::Word* mask = zones != nullptr ? zones->parts(location_) : nullptr)
            for (PartId part = first.begin; part > scope; part = parts_[part].parent)
                if (bits::test(mask, part))
                    scope = part;

        std::vector<PartId> found;
        bits::for_each(search_.targets.on(step, location_), search_.partial.load(location_).held(),
                       scope, parts_[scope].end, [&](PartId part) { found.push_back(part); });
        if (slot.location == location_)
            std::erase(found, slot.begin);
        for (const MatchId id : siblings_)
            if (matches_[id].location == location_ && search_.partial.step_of(id) != step)
                std::erase(found, matches_[id].begin);
        return found;
    }

    /// Of several that are equally near, the user's number picks one, which shares them out evenly.
    PartId take_nearest(std::vector<PartId>& free, PartId user) const {
        std::vector<PartId> nearest;
        std::pair<PartId, Amount> least{~PartId{0}, 0};
        for (const PartId device : free) {
            std::pair<PartId, Amount> far{distance(user, device), 0};
            for (const PartId other : users_)
                far.second += distance(other, device);
            if (far < least)
                nearest.clear();
            if ((least = std::min(least, far)) == far)
                nearest.push_back(device);
        }
        const auto number = std::max<std::int64_t>(search_.cluster.part({location_, user}).id, 0);
        const PartId device = nearest[number % std::ssize(nearest)];
        std::erase(free, device);
        return device;
    }

    /// 0 under one PCIe switch; otherwise the size of the smallest part that contains both.
    PartId distance(PartId user, PartId device) const {
        const auto pcie_of = [&](PartId part) {
            return property_value(search_.cluster.part({location_, part}).properties, "pcie");
        };
        if (const auto pcie = pcie_of(user); pcie && pcie == pcie_of(device))
            return 0;
        while (device < user || device >= parts_[user].end)
            user = parts_[user].parent;
        return parts_[user].end - user;
    }

    Search& search_;
    std::vector<Match>& matches_;
    std::span<const MatchId> siblings_;
    LocationId location_;
    const std::vector<LayoutTables::PartInfo>& parts_;
    std::vector<PartId> users_; ///< the slot's GPUs, or else its CPUs
};

} // namespace

void move_to_nearest(Search& search, std::vector<Match>& matches) {
    const auto step_of = [&](MatchId id) -> const Step& {
        return search.plan[search.partial.step_of(id)];
    };
    std::map<MatchId, std::vector<MatchId>> contents; // of each slot with a `nearest` request
    std::map<std::tuple<std::uint32_t, MatchId, StepId, LocationId>, std::vector<MatchId>> devices;
    for (MatchId id = 0; id < matches.size(); ++id) {
        if (!step_of(id).request->nearest)
            continue;
        contents[matches[id].parent];
        devices[{step_of(id).whole_ancestors, matches[id].parent, search.partial.step_of(id),
                 matches[id].location}]
            .push_back(id);
    }
    for (MatchId id = 0; id < matches.size(); ++id)
        if (const auto slot = contents.find(matches[id].parent);
            slot != contents.end() && matches[id].use != Use::slot)
            slot->second.push_back(id);

    for (const auto& [key, ids] : devices) {
        const auto& [depth, slot, step, location] = key;
        search.partial.reopen(depth);
        Chooser(search, matches, contents[slot], location).move(ids);
    }
}

} // namespace allot::matching
