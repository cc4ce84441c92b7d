#include "matcher/write/slots.hpp"

#include "matcher/graph/gpus.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/json.hpp"
#include "matcher/write/match_tree.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace allot {
namespace {

/// The entries of one copy of a slot, or of all that is outside every slot.
struct Copy {
    MatchId id = top_level;
    std::string_view label;
    std::vector<Slot> entries;
    std::map<LocationId, std::size_t> entry_of_location;
    /// Storage outside the hosts that was asked for on behalf of the slots of some label.
    std::map<std::string_view, Amount> storage_of_label;

    HostResources& on(LocationId location) {
        const auto [entry, is_new] = entry_of_location.try_emplace(location, entries.size());
        if (is_new)
            entries.push_back({std::string(label), id == top_level ? 0 : id + 1, location, {}});
        return entries[entry->second].resources;
    }
};

class SlotLister {
public:
    SlotLister(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement),
          counter_(cluster, Cpusets::gather), has_slot_below_(has_slot_below(placement)) {}

    std::vector<Slot> list() && {
        add_copy(top_level, "");
        std::erase_if(slots_, [&](const Slot& entry) {
            return !is_on_host(entry) && !has_hardware(entry.resources);
        });
        return std::move(slots_);
    }

private:
    void add_copy(MatchId id, std::string_view label) {
        const std::size_t first = slots_.size();
        Copy copy{id, label};
        add_children(copy, id);
        share_nics_beside(copy, std::span(slots_).subspan(first));
        drop_empty_beside(copy, std::span(slots_).subspan(first));
        std::ranges::move(copy.entries, std::back_inserter(slots_));
        if (id == top_level)
            return;
        for (const auto& [owner, amount] : copy.storage_of_label)
            divide_storage(owner, amount, std::span(slots_).subspan(first));
        move_storage_to_first_host(std::span(slots_).subspan(first));
    }

    void add_children(Copy& copy, MatchId parent) {
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            if (match.use == Use::slot)
                add_copy(id, placement_.labels[match.label]);
            else if (has_slot_below_[id])
                add_children(copy, id);
            else
                add_vertex(copy, id);
        }
    }

    void add_vertex(Copy& copy, MatchId id) {
        const Match& match = placement_.matches[id];
        counter_.add(copy.on(match.location),
                     {match.location, match.begin, match.end, match.use, match.amount});
        if (match.use == Use::drawn && match.has_label() && !cluster_.is_host(match.location) &&
            cluster_.part({match.location, match.begin}).type == cluster_.known().ssd)
            copy.storage_of_label[placement_.labels[match.label]] += match.amount;
        if (match.use == Use::shared)
            add_children(copy, id);
        if (match.use == Use::whole && match.begin == 0)
            for (LocationId location = match.location + 1;
                 location < cluster_.location(match.location).end; ++location)
                if (!cluster_.kind_of(location).down)
                    counter_.add(copy.on(location),
                                 {location, 0, cluster_.part({location, 0}).end});
    }

    /// NICs that were asked for beside a host's slots serve those that have none of their own.
    static void share_nics_beside(const Copy& copy, std::span<Slot> inner_slots) {
        for (Slot& slot : inner_slots)
            if (const auto entry = copy.entry_of_location.find(slot.location);
                entry != copy.entry_of_location.end() && slot.resources.nics.empty())
                slot.resources.nics = copy.entries[entry->second].resources.nics;
    }

    /// Such NICs need no entry of their own.
    static void drop_empty_beside(Copy& copy, std::span<const Slot> inner_slots) {
        std::set<LocationId> listed;
        for (const Slot& slot : inner_slots)
            if (copy.entry_of_location.contains(slot.location))
                listed.insert(slot.location);
        std::erase_if(copy.entries, [&](const Slot& entry) {
            return listed.contains(entry.location) && !has_hardware(entry.resources);
        });
    }

    /// Moves the amount from the entries outside the hosts to those of the label, in equal parts.
    void divide_storage(std::string_view label, Amount amount, std::span<Slot> entries) const {
        const auto is_owner = [&](const Slot& entry) {
            return entry.label == label && is_on_host(entry);
        };
        Amount owners = std::ranges::count_if(entries, is_owner);
        Amount to_take = owners > 0 ? amount : 0;
        for (Slot& entry : entries) {
            if (is_owner(entry)) {
                const Amount part = amount / owners--;
                entry.resources.storage += part;
                amount -= part;
            } else if (!is_on_host(entry)) {
                const Amount taken = std::min(to_take, entry.resources.storage);
                entry.resources.storage -= taken;
                to_take -= taken;
            }
        }
    }

    void move_storage_to_first_host(std::span<Slot> entries) const {
        const auto first =
            std::ranges::find_if(entries, [&](const Slot& entry) { return is_on_host(entry); });
        if (first != entries.end())
            for (Slot& entry : entries)
                if (!is_on_host(entry))
                    first->resources.storage += std::exchange(entry.resources.storage, 0);
    }

    bool is_on_host(const Slot& entry) const { return cluster_.is_host(entry.location); }

    static bool has_hardware(const HostResources& resources) {
        return !resources.cpus().empty() || !resources.gpus.empty() || resources.memory > 0 ||
               resources.storage > 0;
    }

    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    PartCounter counter_;
    std::vector<bool> has_slot_below_;
    std::vector<Slot> slots_;
};

void add_gpu_details(OrderedJson& entry, const Cluster& cluster, const Slot& slot) {
    for (const GpuShare& held : slot.resources.gpu_shares)
        entry["gpu_shares"][std::to_string(held.gpu)] = double(held.share) / double(whole_gpu);
    const GpuSelection gpus = select_gpus(cluster, slot.location, slot.resources.gpus);
    if (!gpus.uuids.empty())
        entry["gpu_uuids"] = gpus.uuids;
    if (!gpus.vendor.empty())
        entry["gpu_vendor"] = gpus.vendor;
    if (!gpus.devices.empty())
        entry["gpu_devices"] = gpus.devices;
}

OrderedJson entry_of(const Cluster& cluster, const Slot& slot) {
    const HostResources& held = slot.resources;
    OrderedJson entry{{"label", slot.label},        {"node", cluster.location(slot.location).name},
                      {"cpus", held.cpus().text()}, {"cpuset", held.cpuset.text()},
                      {"gpus", held.gpus.text()},   {"memory_mib", held.memory / mebibyte}};
    if (held.storage > 0)
        entry["storage_mib"] = held.storage / mebibyte;
    if (!held.numa.empty())
        entry["numa"] = held.numa.text();
    for (const PartId nic : held.nics)
        entry["nics"].push_back(cluster.name({slot.location, nic}));
    add_gpu_details(entry, cluster, slot);
    return entry;
}

} // namespace

std::vector<Slot> slots_of(const Cluster& cluster, const Placement& placement) {
    return SlotLister(cluster, placement).list();
}

/// One entry at a time, since a document of a million slots would take most of a gigabyte.
std::string slots_json(const Cluster& cluster, std::span<const Slot> slots) {
    std::string text;
    for (const Slot& slot : slots) {
        text += text.empty() ? "" : ",";
        text += json_text(entry_of(cluster, slot));
    }
    return '[' + text + ']';
}

} // namespace allot
