#include "matcher/write/text.hpp"

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/slots.hpp"
#include "matcher/write/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

namespace allot {
namespace {

/// Values by a text that describes them, in order of first mention.
template <typename Value>
class Folded {
public:
    Value& operator[](const std::string& text) {
        const auto [place, is_new] = places_.try_emplace(text, entries_.size());
        if (is_new)
            entries_.emplace_back(text, Value{});
        return entries_[place->second].second;
    }

    auto begin() const { return entries_.begin(); }
    auto end() const { return entries_.end(); }

private:
    std::vector<std::pair<std::string, Value>> entries_;
    std::unordered_map<std::string, std::size_t> places_;
};

using Names = std::vector<std::string_view>;

void add_phrase(std::string& list, const std::string& phrase) {
    list += list.empty() ? "" : ", ";
    list += phrase;
}

/// Calls `visit` with each set of numbered things that is not empty, and their name.
template <typename Visit>
void for_each_set(const HostResources& resources, Visit visit) {
    if (!resources.cpus().empty())
        visit(resources.by_thread ? "hwthread" : "core", resources.cpus());
    IdSet whole = resources.gpu_shares.empty() ? resources.gpus : IdSet{};
    if (!resources.gpu_shares.empty())
        for (const IdSet::Range range : resources.gpus.ranges())
            for (std::int64_t gpu = range.first; gpu <= range.last; ++gpu)
                if (std::ranges::count(resources.gpu_shares, gpu, &GpuShare::gpu) == 0)
                    whole.add(gpu);
    if (!whole.empty())
        visit("gpu", whole);
}

/// "cores 0-3, gpu 0"
std::string numbers_text(const HostResources& resources) {
    std::string text;
    for_each_set(resources, [&](std::string_view noun, const IdSet& ids) {
        add_phrase(text, fmt::format("{} {}", ids.size() == 1 ? std::string(noun) : plural_of(noun),
                                     ids.text()));
    });
    for (const GpuShare& held : resources.gpu_shares)
        add_phrase(text, fmt::format("{} of gpu {}", share_text(held.share), held.gpu));
    return text;
}

/// "4 cores, 1 gpu"
std::string counts_text(const HostResources& resources) {
    std::string text;
    for_each_set(resources, [&](std::string_view noun, const IdSet& ids) {
        add_phrase(text, counted(ids.size(), noun));
    });
    for (const GpuShare& held : resources.gpu_shares)
        add_phrase(text, share_text(held.share) + " gpu");
    return text;
}

void add_amounts(std::string& text, const HostResources& resources) {
    if (resources.memory > 0)
        add_phrase(text, format_bytes(resources.memory) + " memory");
    if (resources.storage > 0)
        add_phrase(text, format_bytes(resources.storage) + " storage");
}

std::string amount_text(const Cluster& cluster, Vertex pool, Amount amount) {
    const Type& type = cluster.types()[cluster.part(pool).type];
    return type.is_pool() ? type.measure(amount) : share_text(amount);
}

std::string host_text(const Cluster& cluster, const Summary::Host& host,
                      const HostResources& share) {
    std::string text = host.whole ? "whole" : "";
    if (const std::string numbers = numbers_text(share); !numbers.empty())
        add_phrase(text, numbers);
    add_amounts(text, share);
    const std::size_t host_path =
        share.others.empty() ? 0 : cluster.path({host.location, 0}).size();
    for (const OtherPart& other : share.others) {
        const Vertex vertex{host.location, other.part};
        add_phrase(text, cluster.path(vertex).substr(host_path + 1));
        if (other.amount > 0)
            text += " " + amount_text(cluster, vertex, other.amount);
    }
    return text.empty() ? "shared" : text;
}

/// A line for each shape of slot on one host.
std::string slot_lines(const std::vector<const Slot*>& slots) {
    struct Copies {
        std::int64_t count = 0;
        HostResources together;
    };
    Folded<Copies> shapes;
    for (const Slot* slot : slots) {
        std::string size = counts_text(slot->resources);
        add_amounts(size, slot->resources);
        Copies& copies = shapes[fmt::format("slot{}{}", slot->label.empty() ? "" : " ",
                                            slot->label.empty() ? "" : quote(slot->label)) +
                                (size.empty() ? "" : " of " + size)];
        ++copies.count;
        copies.together.cores.add(slot->resources.cores);
        copies.together.threads.add(slot->resources.threads);
        copies.together.gpus.add(slot->resources.gpus);
        copies.together.by_thread = slot->resources.by_thread;
    }
    std::string lines;
    for (const auto& [shape, copies] : shapes) {
        const std::string numbers = numbers_text(copies.together);
        lines += fmt::format("    {} x {}{}{}\n", copies.count, shape, numbers.empty() ? "" : ": ",
                             numbers);
    }
    return lines;
}

void append_hosts(std::string& out, const Cluster& cluster, const Summary& summary,
                  const std::vector<Slot>& slots) {
    std::unordered_map<LocationId, std::vector<const Slot*>> slots_on;
    for (const Slot& slot : slots)
        if (slot.key != 0)
            slots_on[slot.location].push_back(&slot);

    Folded<Names> like_hosts;
    for (const Summary::Host& host : summary.hosts)
        like_hosts[host_text(cluster, host, summary.shares[host.share]) + "\n" +
                   slot_lines(slots_on[host.location])]
            .emplace_back(cluster.location(host.location).name);
    for (const auto& [text, names] : like_hosts) {
        const std::string each = names.size() > 1 ? fmt::format(", each of {}", names.size()) : "";
        out += fmt::format("  {}{}: {}", fold_hostlist(names), each, text);
    }
}

/// A line for the vertices of one parent that give the same amount.
void append_outside_lines(std::string& out, const Cluster& cluster, const Summary& summary) {
    Folded<Names> like_vertices;
    for (const Summary::Outside& entry : summary.outside) {
        const std::string& name = cluster.name(entry.vertex);
        const std::string path = cluster.path(entry.vertex);
        const std::string amount =
            entry.amount > 0 ? amount_text(cluster, entry.vertex, entry.amount) : "whole";
        like_vertices[path.substr(0, path.size() - name.size()) + "\n" + amount].emplace_back(name);
    }
    for (const auto& [text, names] : like_vertices) {
        const std::size_t split = text.rfind('\n');
        const std::string each = names.size() > 1 ? fmt::format(", each of {}", names.size()) : "";
        out += fmt::format("  {}{}{}: {}\n", text.substr(0, split), fold_hostlist(names), each,
                           text.substr(split + 1));
    }
}

} // namespace

void append_text(std::string& out, const Cluster& cluster, const Placement& placement) {
    const Summary summary = summary_of(cluster, placement, holds_of(cluster, placement));
    append_hosts(out, cluster, summary, slots_of(cluster, placement));
    append_outside_lines(out, cluster, summary);
}

} // namespace allot
