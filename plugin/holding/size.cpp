#include "plugin/holding/size.hpp"

#include "matcher/text/words.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

bool covers(const Hold& hold, PartId part) {
    return hold.use == Use::whole && hold.begin <= part && part < hold.end;
}

bool compete(const Hold& a, const Hold& b) {
    return covers(a, b.begin) || covers(b, a.begin) || (a.use == Use::drawn && a.begin == b.begin);
}

} // namespace

std::string Size::text() const {
    std::string text = counted(nodes, "node") + ", " + counted(cores, "core");
    return gpus == 0 ? text : text + ", " + counted(gpus, "GPU");
}

void sort_holds(std::vector<Hold>& holds) {
    const auto start = [](const Hold& hold) { return Vertex{hold.location, hold.begin}; };
    if (!std::ranges::is_sorted(holds, {}, start))
        std::ranges::sort(holds, {}, start);
}

std::vector<Hold> sorted_holds(const Cluster& cluster, const Placement& placement) {
    std::vector<Hold> holds = holds_of(cluster, placement);
    sort_holds(holds);
    return holds;
}

Size size_of(const Cluster& cluster, std::span<const Hold> holds) {
    const TypeId core = cluster.known().core;
    const TypeId gpu = cluster.known().gpu;
    Size size;
    const auto count = [&](const Part& part) {
        size.cores += part.type == core && !part.down;
        size.gpus += part.type == gpu && !part.down;
    };
    LocationId last_host = no_location;
    Vertex last_partly_held{no_location, 0};
    for (const Hold& hold : holds) {
        if (cluster.is_host(hold.location))
            size.nodes += std::exchange(last_host, hold.location) != hold.location;
        if (cluster.kind_of(hold.location).down)
            continue;
        const std::vector<Part>& parts = cluster.layout_of(hold.location).parts;
        const bool is_whole = hold.use == Use::whole;
        for (PartId id = hold.begin; is_whole && id < hold.end; ++id)
            count(parts[id]);
        PartId around = is_whole ? parts[hold.begin].parent : hold.begin;
        while (around != 0 && parts[around].type != core && parts[around].type != gpu)
            around = parts[around].parent;
        if (const Vertex vertex{hold.location, around};
            around != 0 && std::exchange(last_partly_held, vertex) != vertex)
            count(parts[around]);
    }
    return size;
}

std::span<const Hold> holds_on(std::span<const Hold> holds, LocationId location) {
    return {std::ranges::lower_bound(holds, location, {}, &Hold::location),
            std::ranges::upper_bound(holds, location, {}, &Hold::location)};
}

bool compete(std::span<const Hold> holds, std::span<const Hold> sorted) {
    for (const Hold& hold : holds)
        for (const Hold& other : holds_on(sorted, hold.location))
            if (compete(hold, other))
                return true;
    return false;
}

} // namespace allot::plugin
