#include "test/plugin/odd_cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

namespace allot::plugin {
namespace {

/// Names of which one starts another, with commas, spaces, quotes and more than ASCII.
const std::array<std::string, 4> core_names{"core0", "core,1", "core,", "cœur '3'"};
const std::array<std::string, 2> gpu_names{"card,a", "card"};

class Writer {
public:
    explicit Writer(std::mt19937& random) : random_(random) {}

    std::string text() {
        const int root = add(-1, "cluster", one_in(3) ? "re,named" : "c");
        const int row = one_in(4) ? add(root, "row", "row 1") : root;
        const std::array racks{add(row, "rack", "rack,0"), add(row, "rack", "rack 1")};
        for (const int rack : racks)
            add_pools({rack}, "ssd", 100);
        const bool swaps = one_in(4);
        const int absent = static_cast<int>(random_() % 12);
        const std::string domain = one_in(2) ? ".hpc.example" : "";
        for (int host = 0; host < 4; ++host)
            if (host != absent)
                add_node(racks[swaps ? host % 2 : host / 2], fmt::format("n{}{}", host, domain));
        return fmt::format(R"({{"graph": {{"nodes": [{}], "edges": [{}]}}}})",
                           fmt::join(vertices_, ","), fmt::join(edges_, ","));
    }

private:
    bool one_in(unsigned count) { return random_() % count == 0; }

    int add(int parent, const std::string& type, const std::string& name,
            const std::string& more = "") {
        const int id = static_cast<int>(vertices_.size());
        vertices_.push_back(
            fmt::format(R"({{"id": "{}", "metadata": {{"type": "{}", "name": "{}"{}}}}})", id, type,
                        name, more));
        if (parent >= 0)
            edges_.push_back(fmt::format(R"({{"source": "{}", "target": "{}"}})", parent, id));
        return id;
    }

    static std::string with_id(int id) { return fmt::format(R"(, "id": {})", id); }

    void add_node(int rack, const std::string& name) {
        const int node = add(rack, "node", name);
        std::vector<int> sockets{add(node, "socket", "socket,0")};
        if (!one_in(3))
            sockets.push_back(add(node, "socket", "socket,1"));
        for (int id = 0, cores = one_in(8) ? 3 : 4; id < cores; ++id) {
            const int core =
                add(sockets[id * sockets.size() / 4], "core", core_names[id], with_id(id));
            for (const int thread : {2 * id, 2 * id + 1})
                add(core, "hwthread", fmt::format("thread{}", thread), with_id(thread));
        }
        for (int id = 0, gpus = one_in(8) ? 1 : 2; id < gpus; ++id)
            add(sockets[id * sockets.size() / 2], "gpu", gpu_names[id], with_id(id));
        add_pools(one_in(3) ? std::vector{node} : sockets, "memory", 16);
    }

    void add_pools(const std::vector<int>& parents, const std::string& type, int gibibytes) {
        const int mebibytes = gibibytes * (one_in(5) ? 128 : one_in(8) ? 2048 : 1024);
        const int count = one_in(12) ? 0 : static_cast<int>(parents.size()) * (one_in(3) ? 2 : 1);
        for (int pool = 0; pool < count; ++pool)
            add(parents[pool % parents.size()], type, fmt::format("{},{}", type, pool),
                fmt::format(R"(, "unit": "MiB", "size": {})", mebibytes / count));
    }

    std::mt19937& random_;
    std::vector<std::string> vertices_;
    std::vector<std::string> edges_;
};

std::string last_name(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

std::string short_name(const std::string& location) {
    return last_name(location.substr(0, location.find('.')));
}

/// Adds a GPU, a thread, or the threads of a core. Other parts only say how a node is divided.
void add_part(Hardware& hardware, const std::string& location, const std::string& name) {
    const auto core = std::ranges::find(core_names, name) - core_names.begin();
    if (core < std::ssize(core_names))
        for (const auto thread : {2 * core, 2 * core + 1})
            ++hardware[fmt::format("{} thread{}", location, thread)];
    else if (name.starts_with("card") || name.starts_with("thread"))
        ++hardware[location + ' ' + name];
}

} // namespace

std::string odd_cluster(std::mt19937& random) {
    return Writer(random).text();
}

Hardware hardware_missing(const Allocation& allocation) {
    Hardware hardware;
    if (!allocation.promise)
        return hardware;
    for (const SavedMatch& match : allocation.promise->missing) {
        const std::string location = short_name(match.location);
        if (match.use == Use::drawn)
            hardware[location + ' ' + match.type] += match.amount;
        for (const std::string& path : match.parts) {
            if (match.use == Use::whole && path.empty() && match.is_on_host())
                ++hardware[location];
            else if (match.use == Use::whole)
                add_part(hardware, location, last_name(path));
        }
    }
    return hardware;
}

Hardware hardware_promised(const Cluster& cluster, const Allocation& allocation) {
    Hardware hardware = hardware_missing(allocation);
    for (const OwnedMatch& match : allocation.holding.open().matches) {
        const std::string location = short_name(cluster.location(match.location).name);
        const std::vector<Part>& parts = cluster.layout_of(match.location).parts;
        if (match.use == Use::drawn)
            hardware[location + ' ' + cluster.types()[parts[match.begin].type].name] +=
                match.amount;
        for (PartId id = match.begin; match.use == Use::whole && id < match.end;
             id = parts[id].end) {
            if (id == 0 && cluster.is_host(match.location))
                ++hardware[location];
            else
                add_part(hardware, location, parts[id].name);
        }
    }
    return hardware;
}

Hardware hardware_of(const Cluster& cluster) {
    Hardware hardware;
    for (LocationId id = 0; id < cluster.locations().size(); ++id) {
        const std::string location = short_name(cluster.location(id).name);
        hardware[location] = 1;
        for (const Part& part : cluster.layout_of(id).parts) {
            if (part.size > 0)
                hardware[location + ' ' + cluster.types()[part.type].name] += part.size;
            else if (part.type != cluster.known().core)
                add_part(hardware, location, part.name);
        }
    }
    return hardware;
}

} // namespace allot::plugin
