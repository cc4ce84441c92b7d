#include "plugin/holding/choose.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "plugin/holding/portion.hpp"
#include "plugin/holding/unfolder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace allot::plugin {
namespace {

class Chooser {
public:
    Chooser(const Cluster& cluster, const Holding& holding, HoldingBuilder& builder,
            const Selection& part, bool hwthreads, Among among)
        : cluster_(cluster), builder_(builder), matches_(builder.matches), part_(part),
          hwthreads_(hwthreads), of_loans_(among == Among::lent), unfolder_(cluster, builder),
          known_(cluster.known()) {
        for (std::size_t index = 0; index < holding.portions().size(); ++index)
            if (!builder.includes[index] && !of_loans_)
                note_other_host(*holding.portions()[index]);
    }

    std::vector<bool> run() {
        if (part_.is_everything()) {
            chosen_.assign(builder_.size(), true);
        } else {
            choose_named_part();
            add_dependents();
            add_deserted_locations();
            add_dependents();
            add_labelled_amounts();
        }
        for (MatchId id = 0; id < builder_.size(); ++id)
            chosen_[id] = chosen_[id] && is_eligible(id);
        open_wholes_that_lose_a_piece();
        return std::move(chosen_);
    }

private:
    using CpusByHost = std::map<LocationId, std::vector<PartId>>;

    /// A host that the builder leaves out stays, and so do its rack and the matches that it hangs
    /// on.
    void note_other_host(const Portion& portion) {
        above_other_hosts_.insert(portion.attachments.begin(), portion.attachments.end());
        if (portion.held_size.nodes > 0)
            other_hosts_.push_back(portion.host);
    }

    bool is_eligible(MatchId id) const { return builder_.is_lent(id) == of_loans_; }
    const std::string& name(LocationId location) const { return cluster_.location(location).name; }
    const char* has() const { return of_loans_ ? "has lent" : "holds"; }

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
        std::set<LocationId> eligible;
        for (MatchId id = 0; id < builder_.size(); ++id)
            if (is_eligible(id) && cluster_.is_host(matches_[id].location))
                eligible.insert(matches_[id].location);

        std::vector<LocationId> hosts;
        if (part_.nodes.empty()) {
            for (const HostPosition& listed : builder_.hosts)
                if (eligible.contains(listed.host))
                    hosts.push_back(listed.host);
            // Answers do not list a host that is down, so a count must not start with it.
            std::ranges::stable_sort(hosts, {},
                                     [&](LocationId host) { return !cluster_.kind_of(host).down; });
        }
        for (const std::string& node : part_.nodes) {
            const LocationId host = cluster_.resolve_host(node).value_or(no_location);
            if (eligible.erase(host) == 0)
                throw InputError(
                    std::ranges::count(hosts, host) > 0
                        ? fmt::format("node {} is named twice", name(host))
                        : fmt::format("the allocation {} nothing on node {}", has(), quote(node)));
            hosts.push_back(host);
        }
        return hosts;
    }

    void choose_matches(const std::set<LocationId>& hosts, const std::set<Vertex>& cpus) {
        unfolder_.separate(cpus);
        chosen_.resize(builder_.size());
        for (MatchId id = 0; id < builder_.size(); ++id) {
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
        chosen_.resize(builder_.size());
        for (const MatchId slot : taken)
            chosen_[slot] = true;
    }

    /// Without a label, a slot that only groups other slots does not count.
    std::vector<MatchId> slots_on(const std::set<LocationId>& hosts) const {
        std::vector<bool> on_hosts(builder_.size(), part_.nodes.empty());
        std::vector<bool> has_slots(builder_.size());
        std::vector<MatchId> slots;
        for (MatchId id = builder_.size(); id-- > 0;) {
            const Match& match = matches_[id];
            const bool is_slot = match.use == Use::slot;
            on_hosts[id] = on_hosts[id] || hosts.contains(match.location);
            if (is_slot && is_eligible(id) && on_hosts[id] &&
                (part_.label.empty() ? !has_slots[id]
                                     : builder_.labels[match.label] == part_.label))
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
        const TypeId cpu = hwthreads_ && known_.hwthread != no_type ? known_.hwthread : known_.core;
        std::vector<MatchId> slot_of(builder_.size());
        std::map<Vertex, MatchId> slot_of_cpu;
        for (MatchId id = 0; id < builder_.size(); ++id) {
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

    /// A match goes, with all that is under it, once nothing under it can run work any more.
    void add_dependents() {
        std::vector<bool> has_lost_child(builder_.size());
        std::vector<bool> runs_work_below(builder_.size());
        for (MatchId id = builder_.size(); id-- > 0;) {
            if (above_other_hosts_.contains(matches_[id].key))
                runs_work_below[id] = true;
            chosen_[id] = chosen_[id] || (has_lost_child[id] && !runs_work_below[id]);
            const MatchId parent = matches_[id].parent;
            if (parent == top_level)
                continue;
            if (chosen_[id])
                has_lost_child[parent] = true;
            else if (runs_work_below[id] ||
                     (is_eligible(id) && can_run_work(cluster_, matches_[id])))
                runs_work_below[parent] = true;
        }
        for (MatchId id = 0; id < builder_.size(); ++id)
            if (matches_[id].parent != top_level && chosen_[matches_[id].parent])
                chosen_[id] = true;
    }

    bool is_on_node(const Match& match) const {
        return cluster_.part({match.location, 0}).type == known_.node;
    }

    void add_with_ancestors(std::set<LocationId>& locations, LocationId location) const {
        while (location != no_location && locations.insert(location).second)
            location = cluster_.location(location).parent;
    }

    /// Storage that was asked for beside the nodes, not under them, goes with the last node of its
    /// rack or cluster.
    void add_deserted_locations() {
        std::set<LocationId> leaving;
        std::set<LocationId> staying;
        // After a reload, a node may stay under the match of a rack that it has moved out of.
        std::vector<bool> keeps_node(builder_.size());
        bool has_candidates = false;
        for (MatchId id = builder_.size(); id-- > 0;) {
            const OwnedMatch& match = matches_[id];
            const bool counts = is_eligible(id) && is_on_node(match);
            if (counts)
                add_with_ancestors(chosen_[id] ? leaving : staying, match.location);
            if ((counts && !chosen_[id]) || above_other_hosts_.contains(match.key))
                keeps_node[id] = true;
            if (keeps_node[id] && match.parent != top_level)
                keeps_node[match.parent] = true;
            has_candidates = has_candidates || (is_eligible(id) && !chosen_[id] && !keeps_node[id]);
        }
        if (!has_candidates)
            return;
        for (const LocationId host : other_hosts_)
            add_with_ancestors(staying, cluster_.location(host).parent);
        for (MatchId id = 0; id < builder_.size(); ++id)
            for (LocationId location = matches_[id].location;
                 !keeps_node[id] && location != no_location && !staying.contains(location);
                 location = cluster_.location(location).parent)
                chosen_[id] = chosen_[id] || leaving.contains(location);
    }

    struct SlotCount {
        std::int64_t all = 0;
        std::int64_t chosen = 0;
    };
    /// Matches with the same parent or, at the top level, of the same grant.
    using Siblings = std::pair<MatchId, MatchKey>;
    /// The slots of a label at or under a set of siblings.
    using SlotCounts = std::map<std::pair<Siblings, std::string_view>, SlotCount>;

    Siblings siblings_of(MatchId id) const { return {matches_[id].parent, matches_[id].grant}; }
    std::string_view label_of(MatchId id) const { return builder_.labels[matches_[id].label]; }

    SlotCounts count_slots() const {
        SlotCounts counts;
        for (MatchId slot = 0; slot < builder_.size(); ++slot) {
            if (matches_[slot].use != Use::slot || !is_eligible(slot))
                continue;
            for (MatchId id = slot; id != top_level; id = matches_[id].parent) {
                SlotCount& count = counts[{siblings_of(id), label_of(slot)}];
                count = {count.all + 1, count.chosen + (chosen_[slot] ? 1 : 0)};
            }
        }
        return counts;
    }

    /// None if it lies in a slot of its label, since it then goes with that slot alone.
    SlotCount nearest_slots(const SlotCounts& counts, MatchId amount) const {
        for (MatchId id = amount; id != top_level; id = matches_[id].parent) {
            if (matches_[id].use == Use::slot && label_of(id) == label_of(amount))
                break;
            if (const auto found = counts.find({siblings_of(id), label_of(amount)});
                found != counts.end())
                return found->second;
        }
        return {};
    }

    /// Rack storage with a label belongs in equal parts to the nearest slots of that label.
    void add_labelled_amounts() {
        if (std::ranges::none_of(matches_, is_labelled_amount))
            return;
        const SlotCounts counts = count_slots();
        for (MatchId id = builder_.size(); id-- > 0;) {
            if (!is_labelled_amount(matches_[id]) || chosen_[id] || !is_eligible(id))
                continue;
            const SlotCount slots = nearest_slots(counts, id);
            if (slots.chosen == 0)
                continue;
            if (slots.chosen == slots.all) {
                chosen_[id] = true;
            } else if (const Amount part = matches_[id].amount / slots.all * slots.chosen) {
                unfolder_.split_amount(id, part);
                chosen_.push_back(true);
            }
        }
    }

    void open_wholes_that_lose_a_piece() {
        for (MatchId id = 0; id < chosen_.size(); ++id)
            if (const MatchId parent = matches_[id].parent;
                chosen_[id] && parent != top_level && !chosen_[parent])
                unfolder_.uncover(id);
        chosen_.resize(builder_.size());
    }

    const Cluster& cluster_;
    HoldingBuilder& builder_;
    const std::vector<OwnedMatch>& matches_;
    const Selection& part_;
    const bool hwthreads_;
    const bool of_loans_;
    Unfolder unfolder_;
    const KnownTypes& known_;
    std::set<MatchKey> above_other_hosts_;
    std::vector<LocationId> other_hosts_;
    std::vector<bool> chosen_;
};

} // namespace

std::vector<bool> choose(const Cluster& cluster, const Holding& holding, HoldingBuilder& builder,
                         const Selection& part, bool hwthreads, Among among) {
    return Chooser(cluster, holding, builder, part, hwthreads, among).run();
}

} // namespace allot::plugin
