#include "attrs/distribution.hpp"

#include "include/allot.h"

#include <algorithm>

namespace allot::attrs {
namespace {

/// A number for each node: listed, or else a total spread evenly, the first taking the remainder.
class PerNode {
public:
    PerNode() = default;
    PerNode(std::int64_t total, std::int64_t nodes)
        : total_(total), each_(total / nodes), with_extra_(total % nodes) {}

    /// A single entry serves every node.
    PerNode(std::vector<std::int64_t> listed, std::int64_t nodes, Mention attribute) {
        if (listed.size() == 1) {
            *this = {times(listed.front(), nodes, attribute), nodes};
            return;
        }
        for (const std::int64_t entry : listed)
            total_ = times(total_ + entry, 1, attribute);
        listed_ = std::move(listed);
    }

    std::int64_t total() const { return total_; }
    std::int64_t at(std::int64_t node) const {
        return listed_.empty() ? each_ + (node < with_extra_ ? 1 : 0) : listed_[node];
    }
    /// The first node after this one whose number may differ.
    std::int64_t next_change(std::int64_t node) const {
        if (!listed_.empty())
            return node + 1;
        return node < with_extra_ ? with_extra_ : Count::unbounded;
    }
    bool all_multiples_of(std::int64_t size) const {
        const auto is_multiple = [size](std::int64_t entry) { return entry % size == 0; };
        return is_multiple(each_) && (with_extra_ == 0 || size == 1) &&
               std::ranges::all_of(listed_, is_multiple);
    }

private:
    std::int64_t total_ = 0;
    std::int64_t each_ = 0;
    std::int64_t with_extra_ = 0;
    std::vector<std::int64_t> listed_;
};

template <class Entry>
const Entry& entry_for(const std::vector<Entry>& list, std::size_t node) {
    return list[list.size() == 1 ? 0 : node];
}

template <class List>
std::int64_t length(const Given<List>& list) {
    return list ? std::ssize(*list) : 0;
}

template <class List>
void check_length(const Given<List>& list, std::int64_t nodes) {
    if (length(list) > 1 && length(list) != nodes) {
        throw BadRequest("{}: has {} entries, but the number of nodes is {}", list.name,
                         length(list), nodes);
    }
}

/// What the two lists say each node's number of CPUs is; empty if neither was given.
std::vector<std::int64_t> listed_cpus(const Level& level) {
    if (!level.cpu_lists)
        return level.cpus_on_node ? *level.cpus_on_node : std::vector<std::int64_t>{};
    std::vector<std::int64_t> counts(std::max(length(level.cpu_lists), length(level.cpus_on_node)));
    for (std::size_t node = 0; node < counts.size(); ++node) {
        counts[node] = entry_for(*level.cpu_lists, node).size();
        if (level.cpus_on_node && entry_for(*level.cpus_on_node, node) != counts[node]) {
            throw BadRequest("{}: entry {} is {}, but {} names {} there", level.cpus_on_node.name,
                             node + 1, entry_for(*level.cpus_on_node, node), level.cpu_lists.name,
                             counts[node]);
        }
    }
    return counts;
}

/// Works out a level's totals, and then each node's part of them.
class Distributor {
public:
    Distributor(const Level& level, std::int64_t nodes)
        : level_(level), nodes_(std::max<std::int64_t>(nodes, 1)),
          list_name_(first_given(level.cpu_lists, level.cpus_on_node)),
          cpus_name_(level.cpu_count ? level.cpu_count.name : list_name_) {
        count_cpus();
        count_slots(nodes);
    }

    std::vector<NodeRun> runs() const {
        std::vector<NodeRun> runs;
        for (std::int64_t node = 0; node < nodes_;) {
            const std::int64_t end =
                length(level_.cpu_lists) > 1
                    ? node + 1
                    : std::min({nodes_, cpus_.next_change(node), slots_.next_change(node)});
            NodeCounts counts = counts_of(node);
            if (runs.empty() || runs.back().counts != counts)
                runs.push_back({0, std::move(counts)});
            runs.back().nodes += end - node;
            node = end;
        }
        return runs;
    }

private:
    void count_cpus() {
        if (list_name_.empty()) {
            cpus_ = {level_.cpu_count.value_or(0), nodes_};
            if (level_.cpu_count)
                check_one_each(cpus_.total(), cpus_name_);
            return;
        }
        cpus_ = {listed_cpus(level_), nodes_, list_name_};
        if (level_.cpu_count && *level_.cpu_count != cpus_.total()) {
            throw BadRequest("{}: is {}, but {} adds up to {}", cpus_name_, *level_.cpu_count,
                             list_name_, cpus_.total());
        }
    }

    void count_slots(std::int64_t named_nodes) {
        std::int64_t slots =
            named_nodes > 0 ? named_nodes : std::max<std::int64_t>(cpus_.total(), 1);
        if (level_.slot_count)
            slots = given_slots();
        if (cpus_.total() > 0 && level_.cpus_per_slot)
            slots = slots_of_given_size();
        slots_ = {slots, nodes_};
        // Slots are all of one size wherever the numbers allow, and the CPUs then follow them.
        if (cpus_.total() % slots == 0 && cpus_.total() > 0) {
            const std::int64_t size = cpus_.total() / slots;
            slot_size_ = list_name_.empty() || cpus_.all_multiples_of(size) ? size : 0;
        }
    }

    std::int64_t given_slots() const {
        const Given<Count>& slots = level_.slot_count;
        if (slots->is_range())
            throw BadRequest("{}: may be a range only inside {}", slots.name, Mention{ALLOT_SLOT});
        check_one_each(slots->min, slots.name);
        if (cpus_.total() > 0 && slots->min > cpus_.total()) {
            throw BadRequest("{}: is {}, more than the {} CPUs of {}", slots.name, slots->min,
                             cpus_.total(), cpus_name_);
        }
        return slots->min;
    }

    std::int64_t slots_of_given_size() const {
        const Given<Count>& size = level_.cpus_per_slot;
        const bool divides =
            list_name_.empty() ? cpus_.total() % size->min == 0 : cpus_.all_multiples_of(size->min);
        if (size->is_range() || !divides) {
            throw BadRequest("{}: the CPUs of {} do not make whole slots of {}", size.name,
                             list_name_.empty() ? cpus_name_ : list_name_, size->text());
        }
        const std::int64_t slots = cpus_.total() / size->min;
        if (level_.slot_count && level_.slot_count->min != slots) {
            throw BadRequest("{}: is {}, but {} and {} make it {}", level_.slot_count.name,
                             level_.slot_count->min, cpus_name_, size.name, slots);
        }
        if (slots < nodes_) {
            throw BadRequest("{}: {} CPUs are too few for a slot of {} on each of {} nodes",
                             cpus_name_, cpus_.total(), size->min, nodes_);
        }
        return slots;
    }

    void check_one_each(std::int64_t total, Mention attribute) const {
        if (total < nodes_) {
            throw BadRequest("{}: {} is too few for {} nodes", attribute, total, nodes_);
        }
    }

    NodeCounts counts_of(std::int64_t node) const {
        NodeCounts counts{slots_.at(node), cpus_.at(node)};
        if (slot_size_ > 0 && list_name_.empty()) {
            counts.cpus = counts.slots * slot_size_;
        } else if (slot_size_ > 0) {
            counts.slots = counts.cpus / slot_size_;
        } else if (counts.cpus > 0 && counts.slots > counts.cpus) {
            throw BadRequest("{}: puts {} slots on node {}, where {} has only {}",
                             level_.slot_count.name, counts.slots, node + 1, list_name_,
                             counts.cpus);
        }
        if (level_.cpu_lists)
            counts.ids = entry_for(*level_.cpu_lists, node);
        return counts;
    }

    const Level& level_;
    std::int64_t nodes_;
    Mention list_name_; ///< of the attribute that lists each node's CPUs, if any does
    Mention cpus_name_; ///< of the one that gives their total
    PerNode cpus_;
    PerNode slots_;
    std::int64_t slot_size_ = 0; ///< 0 if slots differ, or no attribute counts the CPUs
};

/// The nodes that the CPU lists alone call for.
std::int64_t nodes_in_lists(const Level& level) {
    const std::int64_t entries = std::max(length(level.cpus_on_node), length(level.cpu_lists));
    if (entries != 1 || !level.cpu_count)
        return entries;
    // One entry and a total: as many such nodes as make the total.
    return std::max<std::int64_t>(*level.cpu_count / listed_cpus(level).front(), 1);
}

} // namespace

std::int64_t count_nodes(const Level& level) {
    const std::int64_t named = length(level.nodes);
    const std::int64_t nodes = level.node_count ? level.node_count->min
                               : named > 0      ? named
                                                : nodes_in_lists(level);
    if (level.nodes && nodes > named) {
        throw BadRequest("{}: is {}, but {} names only {}", level.node_count.name, nodes,
                         level.nodes.name, named);
    }
    check_length(level.cpus_on_node, nodes);
    check_length(level.cpu_lists, nodes);
    return nodes;
}

std::vector<NodeRun> distribute(const Level& level, std::int64_t nodes) {
    return Distributor{level, nodes}.runs();
}

std::int64_t times(std::int64_t first, std::int64_t second, Mention attribute) {
    if (second != 0 && first > limits::count / second)
        throw BadRequest("{}: comes to more than {} in all", attribute, limits::count);
    return first * second;
}

} // namespace allot::attrs
