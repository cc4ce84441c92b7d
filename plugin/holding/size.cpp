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

std::vector<Hold> sorted_holds(const Cluster& cluster, const Placement& placement) {
    std::vector<Hold> holds = holds_of(cluster, placement);
    std::ranges::sort(holds, {}, [](const Hold& hold) {
        return Vertex{hold.location, hold.begin};
    });
    return holds;
}

Size size_of(const Cluster& cluster, std::span<const Hold> holds) {
    const TypeId core = cluster.known().core;
    const TypeId gpu = cluster.known().gpu;
    Size size;
    LocationId last_host = no_location;
    Vertex last_split_core{no_location, 0};
    for (const Hold& hold : holds) {
        if (cluster.is_host(hold.location))
            size.nodes += std::exchange(last_host, hold.location) != hold.location;
        if (hold.use != Use::whole)
            continue;
        const std::vector<Part>& parts = cluster.layout_of(hold.location).parts;
        for (PartId id = hold.begin; id < hold.end; ++id) {
            size.cores += parts[id].type == core && !parts[id].down;
            size.gpus += parts[id].type == gpu && !parts[id].down;
        }
        if (const Vertex parent{hold.location, parts[hold.begin].parent};
            parts[parent.part].type == core)
            size.cores += std::exchange(last_split_core, parent) != parent;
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
