#include "matcher/write/slots.hpp"

#include "matcher/graph/gpus.hpp"
#include "matcher/write/json.hpp"
#include "matcher/write/match_tree.hpp"
#include "matcher/write/tally.hpp"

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

    Resources& on(LocationId location) {
        const auto [entry, is_new] = entry_of_location.try_emplace(location, entries.size());
        if (is_new)
            entries.push_back({std::string(label), id, location, {}});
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
        if (id != top_level)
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

    void move_storage_to_first_host(std::span<Slot> entries) const {
        const auto first =
            std::ranges::find_if(entries, [&](const Slot& entry) { return is_on_host(entry); });
        if (first != entries.end())
            for (Slot& entry : entries)
                if (!is_on_host(entry))
                    first->resources.storage += std::exchange(entry.resources.storage, 0);
    }

    bool is_on_host(const Slot& entry) const { return cluster_.is_host(entry.location); }

    static bool has_hardware(const Resources& resources) {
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

void append_list(std::string& out, std::string_view key, const std::vector<std::string>& names) {
    if (names.empty())
        return;
    out += ',';
    append_quoted(out, key);
    out += ":[";
    for (const std::string& name : names) {
        append_comma(out);
        append_quoted(out, name);
    }
    out += ']';
}

void append_locality(std::string& out, const Cluster& cluster, const Slot& slot) {
    if (!slot.resources.numa.empty()) {
        out += R"(,"numa":)";
        append_quoted(out, slot.resources.numa);
    }
    std::vector<std::string> nics;
    for (const PartId nic : slot.resources.nics)
        nics.push_back(cluster.name({slot.location, nic}));
    append_list(out, "nics", nics);
}

void append_gpu_details(std::string& out, const Cluster& cluster, const Slot& slot) {
    append_gpu_shares(out, slot.resources.gpu_shares);
    const GpuSelection gpus = select_gpus(cluster, slot.location, slot.resources.gpus);
    append_list(out, "gpu_uuids", gpus.uuids);
    if (!gpus.vendor.empty()) {
        out += R"(,"gpu_vendor":)";
        append_quoted(out, gpus.vendor);
    }
    append_list(out, "gpu_devices", gpus.devices);
}

} // namespace

std::vector<Slot> slots_of(const Cluster& cluster, const Placement& placement) {
    return SlotLister(cluster, placement).list();
}

std::string slots_json(const Cluster& cluster, std::span<const Slot> slots) {
    std::string out = "[";
    for (const Slot& slot : slots) {
        append_comma(out);
        out += R"({"label":)";
        append_quoted(out, slot.label);
        out += R"(,"node":)";
        append_quoted(out, cluster.location(slot.location).name);
        out += R"(,"cpus":)";
        append_quoted(out, slot.resources.cpus());
        out += R"(,"cpuset":)";
        append_quoted(out, slot.resources.cpuset);
        out += R"(,"gpus":)";
        append_quoted(out, slot.resources.gpus);
        out += R"(,"memory_mib":)";
        append_number(out, slot.resources.memory / mebibyte);
        if (slot.resources.storage > 0) {
            out += R"(,"storage_mib":)";
            append_number(out, slot.resources.storage / mebibyte);
        }
        append_locality(out, cluster, slot);
        if (!slot.resources.gpus.empty())
            append_gpu_details(out, cluster, slot);
        out += '}';
    }
    out += ']';
    return out;
}

} // namespace allot
