#include "matcher/read/gpu_matrices.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace allot {
namespace {

/// hwloc shows NVSwitches port by port, and no links among them. They act as one.
constexpr std::int64_t nvswitch = -1;

/// What a row of a matrix stands for.
struct MatrixEnd {
    std::int64_t id = 0;
    bool is_tile = false;
};

/// Nothing for a hidden GPU, and for a CPU, which passes nothing on. MIG instances cannot use their
/// card's links.
std::optional<MatrixEnd> end_at(hwloc_obj_t object, const std::map<const Gpu*, std::int64_t>& ids) {
    if (object && object->subtype && object->subtype == std::string_view("NVSwitch"))
        return MatrixEnd{nvswitch};
    if (!object || object->type != HWLOC_OBJ_OS_DEVICE)
        return std::nullopt;
    const bool is_tile = object->parent->type == HWLOC_OBJ_OS_DEVICE;
    hwloc_obj_t device = is_tile ? object->parent : object;
    for (const auto& [gpu, id] : ids)
        if (gpu->device ? gpu->device == device : gpu->card == device->parent && !gpu->is_mig())
            return MatrixEnd{id, is_tile};
    return std::nullopt;
}

void add_links_of(const hwloc_distances_s& matrix, const std::map<const Gpu*, std::int64_t>& ids,
                  std::vector<GpuLink>& links) {
    constexpr hwloc_uint64_t most_megabytes = 1'000'000'000;
    const std::size_t size = matrix.nbobjs;
    std::vector<std::optional<MatrixEnd>> ends;
    // A card's row repeats what its tiles' rows add up to, so the sums are kept apart.
    std::map<std::pair<std::int64_t, std::int64_t>, std::array<Amount, 3>> sums;
    for (std::size_t row = 0; row < size; ++row) {
        const std::optional<MatrixEnd> a = ends.emplace_back(end_at(matrix.objs[row], ids));
        for (std::size_t column = 0; a && column < row; ++column) {
            const std::optional<MatrixEnd>& b = ends[column];
            const hwloc_uint64_t megabytes =
                std::max(matrix.values[row * size + column], matrix.values[column * size + row]);
            if (b && a->id != b->id && megabytes > 0)
                sums[std::minmax(a->id, b->id)][a->is_tile + b->is_tile] +=
                    8 * static_cast<Amount>(std::min(megabytes, most_megabytes));
        }
    }
    for (const auto& [pair, by_tiles] : sums)
        links.push_back({pair.first, pair.second, std::ranges::max(by_tiles)});
}

} // namespace

std::vector<GpuLink> links_in_matrices(hwloc_topology_t topology,
                                       const std::map<const Gpu*, std::int64_t>& ids) {
    const auto release = [topology](hwloc_distances_s* matrix) {
        hwloc_distances_release(topology, matrix);
    };
    std::vector<GpuLink> links;
    for (const char* name : {"NVLinkBandwidth", "XGMIBandwidth", "XeLinkBandwidth"}) {
        unsigned count = 1;
        hwloc_distances_s* found = nullptr;
        if (hwloc_distances_get_by_name(topology, name, &count, &found, 0) != 0 || count == 0)
            continue;
        const std::unique_ptr<hwloc_distances_s, decltype(release)> matrix(found, release);
        add_links_of(*matrix, ids, links);
    }
    return links;
}

} // namespace allot
