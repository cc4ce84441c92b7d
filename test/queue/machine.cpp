#include "test/queue/machine.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::referee {

Nodes Use::used() const {
    Nodes used;
    for (int node = 0; node < node_count; ++node)
        used[node] = nodes[node].is_used;
    return used;
}

int Use::cores() const {
    int cores = 0;
    for (const Share& share : nodes)
        cores += static_cast<int>(share.cores.count());
    return cores;
}

Use& Use::operator+=(const Use& more) {
    for (int node = 0; node < node_count; ++node) {
        nodes[node].cores |= more.nodes[node].cores;
        nodes[node].gibibytes += more.nodes[node].gibibytes;
        nodes[node].is_used = nodes[node].is_used || more.nodes[node].is_used;
    }
    return *this;
}

bool Use::collides_with(const Use& other) const {
    for (int node = 0; node < node_count; ++node)
        if ((nodes[node].cores & other.nodes[node].cores).any() ||
            (nodes[node].gibibytes > 0 &&
             nodes[node].gibibytes + other.nodes[node].gibibytes > gibibytes_in_node))
            return true;
    return false;
}

std::string Use::text() const {
    std::string text;
    for (int node = 0; node < node_count; ++node)
        if (nodes[node].is_used)
            text += fmt::format(" n{}[{},{}G]", node, nodes[node].cores.to_string(),
                                nodes[node].gibibytes);
    return text.empty() ? "nothing" : text.substr(1);
}

bool Shape::fits(const Use& taken, Nodes allowed) const {
    int found = 0;
    for (int node = 0; node < node_count; ++node) {
        const Share& share = taken.nodes[node];
        int room = (cores_in_node - static_cast<int>(share.cores.count())) / cores;
        if (gibibytes > 0)
            room = std::clamp((gibibytes_in_node - share.gibibytes) / gibibytes, 0, room);
        if (!allowed[node] || (kind == whole_nodes && share.is_used))
            room = 0;
        found += kind == slots ? room : std::min(room, 1);
    }
    return found >= count;
}

std::string Shape::text() const {
    if (kind == nothing)
        return "no resources";
    if (kind == whole_nodes)
        return most > 0 ? fmt::format("{}-{} elastic nodes", count, most)
                        : fmt::format("{} whole nodes", count);
    return fmt::format("{} {} of {} cores and {}G", count, kind == slots ? "slots" : "shared nodes",
                       cores, gibibytes);
}

} // namespace allot::referee
