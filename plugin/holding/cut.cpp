#include "plugin/holding/cut.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

namespace allot::plugin {
namespace {

class Cutter {
public:
    Cutter(const Cluster& cluster, OwnedResources& owned, const Cut& cut)
        : cluster_(cluster), owned_(owned), matches_(owned.placement.matches), cut_(cut),
          part_(cut.selection), unfolder_(cluster, owned), known_(cluster.known()) {}

    std::vector<bool> run() {
        if (part_.is_everything()) {
            chosen_.assign(owned_.size(), true);
        } else {
            unfolder_.separate_locations();
            choose_named_part();
            add_what_hangs_on_it();
            add_deserted_locations();
            add_what_hangs_on_it();
        }
        for (MatchId id = 0; id < owned_.size(); ++id)
            chosen_[id] = chosen_[id] && is_eligible(id);
        return std::move(chosen_);
    }

private:
    using CpusByHost = std::map<LocationId, std::vector<PartId>>;

    bool is_eligible(MatchId id) const { return owned_.is_lent(id) == cut_.of_loans; }
    const std::string& name(LocationId location) const { return cluster_.location(location).name; }
    const char* has() const { return cut_.of_loans ? "has lent" : "holds"; }

    void need(std::int64_t wanted, std::size_t there, std::string_view what) const {
        if (std::cmp_greater(wanted, there))
            throw InputError(fmt::format("{} {} are named, but the allocation {} only {}", wanted,
                                         what, has(), there));
    }

    void choose_named_part() {
        const std::vector<LocationId> hosts = hosts_to_look_at();
        if (!part_.label.empty() || part_.slot_count > 0)
            return choose_slots(hosts);
        if (part_.cpu_count > 0 || !part_.cpus_on_node.empty() || !part_.cpu_lists.empty())
            return choose_cpus(hosts);
        need(part_.node_count, hosts.size(), "nodes");
        choose_matches(
            {part_.node_count > 0 ? hosts.end() - part_.node_count : hosts.begin(), hosts.end()},
            {});
    }

    std::vector<LocationId> hosts_to_look_at() const {
        std::set<LocationId> unlisted;
        for (MatchId id = 0; id < owned_.size(); ++id)
            if (is_eligible(id) && cluster_.is_host(matches_[id].location))
                unlisted.insert(matches_[id].location);

        const bool named = !part_.nodes.empty();
        std::vector<LocationId> hosts;
        for (const std::string& node : named ? std::span(part_.nodes) : cut_.node_order) {
            if (const LocationId host = cluster_.find_location(node).value_or(no_location);
                unlisted.erase(host))
                hosts.push_back(host);
            else if (named)
                throw InputError(
                    fmt::format("the allocation {} nothing on node {}", has(), quote(node)));
        }
        if (!named)
            hosts.insert(hosts.end(), unlisted.begin(), unlisted.end());
        return hosts;
    }

    void choose_matches(const std::set<LocationId>& hosts, const std::set<Vertex>& cpus) {
        unfolder_.separate(cpus);
        chosen_.resize(owned_.size());
        for (MatchId id = 0; id < owned_.size(); ++id) {
            const Vertex vertex{matches_[id].location, matches_[id].begin};
            // A core's threads may have matches of their own.
            const Vertex parent{vertex.location, cluster_.part(vertex).parent};
            chosen_[id] = is_eligible(id) && (hosts.contains(vertex.location) ||
                                              cpus.contains(vertex) || cpus.contains(parent));
        }
    }

    void choose_slots(const std::vector<LocationId>& hosts) {
        const std::vector<MatchId> slots = slots_on({hosts.begin(), hosts.end()});
        const std::string what =
            part_.label.empty() ? "slots" : "slots labelled " + quote(part_.label);
        if (slots.empty())
            throw InputError(fmt::format("the allocation {} no {}", has(), what));
        need(part_.slot_count, slots.size(), what);
        const auto taken =
            std::span(slots).last(part_.slot_count > 0 ? part_.slot_count : slots.size());
        for (const MatchId slot : taken)
            unfolder_.uncover(slot);
        chosen_.resize(owned_.size());
        for (const MatchId slot : taken)
            chosen_[slot] = true;
    }

    /// Without a label, a slot that only groups other slots does not count.
    std::vector<MatchId> slots_on(const std::set<LocationId>& hosts) const {
        std::vector<bool> on_hosts(owned_.size(), part_.nodes.empty());
        std::vector<bool> has_slots(owned_.size());
        std::vector<MatchId> slots;
        for (MatchId id = owned_.size(); id-- > 0;) {
            const Match& match = matches_[id];
            const bool is_slot = match.use == Use::slot;
            on_hosts[id] = on_hosts[id] || hosts.contains(match.location);
            if (is_slot && is_eligible(id) && on_hosts[id] &&
                (part_.label.empty() ? !has_slots[id]
                                     : owned_.placement.labels[match.label] == part_.label))
                slots.push_back(id);
            if (match.parent != top_level) {
                on_hosts[match.parent] = on_hosts[match.parent] || on_hosts[id];
                has_slots[match.parent] = has_slots[match.parent] || has_slots[id] || is_slot;
            }
        }
        std::ranges::reverse(slots);
        return slots;
    }

    void choose_cpus(const std::vector<LocationId>& hosts) {
        const std::size_t entries = std::max(part_.cpus_on_node.size(), part_.cpu_lists.size());
        if (entries > 1 && entries != hosts.size())
            throw InputError(fmt::format("CPUs are listed for {} nodes, but the allocation {} {}",
                                         entries, has(), hosts.size()));
        CpusByHost held = cpus_by_host();
        std::set<LocationId> emptied;
        std::set<Vertex> cpus;
        std::int64_t left = part_.cpu_count;
        for (std::size_t index = hosts.size(); index-- > 0;) {
            const LocationId host = hosts[index];
            const std::vector<PartId> taken = pick(host, held[host], entries > 1 ? index : 0, left);
            left -= std::min(left, std::ssize(taken));
            if (!taken.empty() && taken.size() == held[host].size())
                emptied.insert(host);
            else
                for (const PartId cpu : taken)
                    cpus.insert({host, cpu});
        }
        need(part_.cpu_count, part_.cpu_count - left, "CPUs");
        choose_matches(emptied, cpus);
    }

    std::vector<PartId> pick(LocationId host, std::vector<PartId> cpus, std::size_t entry,
                             std::int64_t left) const {
        if (part_.cpu_lists.empty()) {
            const std::int64_t count = part_.cpus_on_node.empty() ? std::min(left, std::ssize(cpus))
                                                                  : part_.cpus_on_node[entry];
            need(count, cpus.size(), "CPUs on " + name(host));
            return {cpus.end() - count, cpus.end()};
        }
        const IdSet& listed = part_.cpu_lists[entry];
        std::erase_if(cpus, [&](PartId cpu) {
            return !listed.contains(cluster_.part({host, cpu}).id);
        });
        if (std::ssize(cpus) != listed.size())
            throw InputError(fmt::format("the allocation {} only {} of CPUs {} on {}", has(),
                                         cpus.size(), quote(listed.text()), name(host)));
        return cpus;
    }

    /// Slot by slot, and then those of no slot, so that a count frees whole slots when it can.
    CpusByHost cpus_by_host() const {
        const TypeId cpu =
            cut_.hwthreads && known_.hwthread != no_type ? known_.hwthread : known_.core;
        std::vector<MatchId> slot_of(owned_.size());
        std::map<Vertex, MatchId> slot_of_cpu;
        for (MatchId id = 0; id < owned_.size(); ++id) {
            const Match& match = matches_[id];
            const MatchId above = match.parent == top_level ? top_level : slot_of[match.parent];
            slot_of[id] = match.use == Use::slot ? id : above;
            if (match.use != Use::whole || !is_eligible(id))
                continue;
            for (Vertex vertex{match.location, match.begin}; vertex.part < match.end; ++vertex.part)
                if (cluster_.part(vertex).type == cpu && !cluster_.part(vertex).down)
                    slot_of_cpu[vertex] = slot_of[id];
        }
        std::vector<std::pair<Vertex, MatchId>> cpus(slot_of_cpu.begin(), slot_of_cpu.end());
        std::ranges::stable_sort(cpus, {}, &std::pair<Vertex, MatchId>::second);
        CpusByHost by_host;
        for (const auto& [vertex, slot] : cpus)
            by_host[vertex.location].push_back(vertex.part);
        return by_host;
    }

    /// Something that can run work, and so keeps alive the matches above it.
    bool is_anchor(const Match& match) const {
        if (match.use == Use::slot || (match.begin == 0 && cluster_.is_host(match.location)))
            return true;
        const std::span parts(cluster_.layout_of(match.location).parts);
        return match.use == Use::whole &&
               std::ranges::any_of(
                   parts.subspan(match.begin, match.end - match.begin), [&](const Part& part) {
                       return part.type == known_.core || part.type == known_.hwthread;
                   });
    }

    /// A match that has lost its last anchor goes too, with all that is under it.
    void add_what_hangs_on_it() {
        std::vector<bool> bereft(owned_.size());
        std::vector<bool> anchored(owned_.size());
        for (MatchId id = owned_.size(); id-- > 0;) {
            chosen_[id] = chosen_[id] || (bereft[id] && !anchored[id]);
            const MatchId parent = matches_[id].parent;
            if (parent == top_level)
                continue;
            if (chosen_[id])
                bereft[parent] = true;
            else if (anchored[id] || (is_eligible(id) && is_anchor(matches_[id])))
                anchored[parent] = true;
        }
        for (MatchId id = 0; id < owned_.size(); ++id)
            if (matches_[id].parent != top_level && chosen_[matches_[id].parent])
                chosen_[id] = true;
    }

    /// Storage that was asked for beside the nodes, not under them, goes with the last node of its
    /// rack or cluster.
    void add_deserted_locations() {
        std::set<LocationId> leaving;
        std::set<LocationId> staying;
        for (MatchId id = 0; id < owned_.size(); ++id)
            if (is_eligible(id) && cluster_.part({matches_[id].location, 0}).type == known_.node)
                for (LocationId location = matches_[id].location;
                     location != no_location &&
                     (chosen_[id] ? leaving : staying).insert(location).second;)
                    location = cluster_.location(location).parent;
        for (MatchId id = 0; id < owned_.size(); ++id)
            for (LocationId location = matches_[id].location;
                 location != no_location && !staying.contains(location);
                 location = cluster_.location(location).parent)
                chosen_[id] = chosen_[id] || leaving.contains(location);
    }

    const Cluster& cluster_;
    OwnedResources& owned_;
    const std::vector<Match>& matches_;
    const Cut& cut_;
    const Selection& part_;
    Unfolder unfolder_;
    const KnownTypes& known_;
    std::vector<bool> chosen_;
};

} // namespace

std::vector<bool> choose(const Cluster& cluster, OwnedResources& owned, const Cut& cut) {
    return Cutter(cluster, owned, cut).run();
}

} // namespace allot::plugin
