#include "test/matcher/search/planted.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <random>

namespace allot::test {
namespace {

constexpr int nodes_in_a_rack = 10;
constexpr int storage_slots_in_a_rack = 3;
constexpr int node_memory = 256;

struct Size {
    int cores, gpus, memory;

    bool fits_in(Size room) const {
        return cores <= room.cores && gpus <= room.gpus && memory <= room.memory;
    }
    Size operator-(Size part) const {
        return {cores - part.cores, gpus - part.gpus, memory - part.memory};
    }
};

class Dice {
public:
    explicit Dice(std::uint32_t seed) : random_(seed) {}
    int roll(int least, int most) {
        return least + static_cast<int>(random_() % (most - least + 1));
    }

private:
    std::mt19937 random_;
};

Size size_of(int node, std::uint32_t seed) {
    const int cores = std::array{36, 48, 64, 96}[seed % 4];
    return {cores, node % nodes_in_a_rack < nodes_in_a_rack / 2 ? 4 : 8, node_memory};
}

std::string cluster_for(int nodes, std::uint32_t seed) {
    return fmt::format("racks: {{count: {}, ssd: {} TB, nodes: ["
                       "{{hosts: 'a[1-{}]', sockets: 2, cores: {}, gpus: 4, memory: {}}}, "
                       "{{hosts: 'b[1-{}]', sockets: 2, cores: {}, gpus: 8, memory: {}}}]}}",
                       nodes / nodes_in_a_rack, storage_slots_in_a_rack, nodes / 2,
                       size_of(0, seed).cores, node_memory, nodes / 2, size_of(0, seed).cores,
                       node_memory);
}

std::string contents(Size size) {
    return fmt::format("core[{}] {} {}", size.cores,
                       size.gpus > 0 ? fmt::format("gpu[{}]", size.gpus) : "",
                       size.memory > 0 ? fmt::format("memory[{}]", size.memory) : "");
}

/// Of a few random ways to fill a node, the one that leaves the fewest cores.
std::vector<int> fill(Size room, const std::vector<Size>& shapes, Dice& dice) {
    std::vector<int> best;
    for (int fewest = room.cores + 1, tries = 0; tries < 30 && fewest > 0; ++tries) {
        std::vector<int> copies(shapes.size());
        Size left = room;
        const auto fits = [&](Size shape) { return shape.fits_in(left); };
        while (std::ranges::any_of(shapes, fits)) {
            const int nth = dice.roll(0, static_cast<int>(shapes.size()) - 1);
            if (fits(shapes[nth])) {
                left = left - shapes[nth];
                ++copies[nth];
            }
        }
        if (left.cores < fewest) {
            fewest = left.cores;
            best = copies;
        }
    }
    return best;
}

} // namespace

Planted::Planted(const Recipe& recipe, std::uint32_t seed)
    : machine(cluster_for(recipe.nodes, seed)) {
    Dice dice(seed);
    const int cores = size_of(0, seed).cores;
    const auto some_memory = [&] { return recipe.memory ? dice.roll(8, node_memory / 2) : 0; };
    std::vector<Size> shapes(recipe.shapes);
    for (Size& shape : shapes)
        shape = {dice.roll(cores / 12, cores / 2), std::max(0, dice.roll(-2, 3)), some_memory()};

    std::vector<int> copies(shapes.size());
    int storage_slots = 0;
    for (int node = 0; node < recipe.nodes; ++node) {
        if (recipe.rack_storage && node % nodes_in_a_rack < storage_slots_in_a_rack &&
            dice.roll(0, 1) == 1) {
            ++storage_slots;
            continue;
        }
        Size room = size_of(node, seed);
        if (recipe.fragmented) {
            const Size held{dice.roll(1, cores / 2), dice.roll(0, 2), some_memory()};
            machine.allocate(job(fmt::format("node[1 if rank:{}]({})", node, contents(held))));
            room = room - held;
        }
        const std::vector<int> here = fill(room, shapes, dice);
        std::ranges::transform(copies, here, copies.begin(), std::plus{});
    }

    std::string text =
        storage_slots > 0 ? fmt::format("slot[{}](node[1] ssd[1 TB])", storage_slots) : "";
    for (std::size_t nth = 0; nth < shapes.size(); ++nth)
        if (copies[nth] > 0)
            text += fmt::format(" slot[{}]({})", copies[nth], contents(shapes[nth]));
    jobspec = job(text);
}

} // namespace allot::test
