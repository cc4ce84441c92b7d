#include "matcher/read/visibility.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

namespace allot {
namespace {

constexpr const char* variables[] = {
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES",  "HIP_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",   "ZE_AFFINITY_MASK",  "ONEAPI_DEVICE_SELECTOR"};

std::string info_name(std::string_view variable) {
    return fmt::format("allot.env.{}", variable);
}

/// "GPU-8932f937", "MIG-c6d4f1ef-...", or from older drivers "MIG-GPU-8932f937-.../1/0".
bool is_uuid(std::string_view entry) {
    const std::string lower = lower_case(entry);
    std::string_view rest = lower;
    for (const std::string_view prefix : {"mig-", "gpu-"})
        rest.remove_prefix(rest.starts_with(prefix) ? prefix.size() : 0);
    return rest.size() < lower.size() && !rest.empty() &&
           rest.find_first_not_of("0123456789abcdef-/") == std::string_view::npos;
}

/// CUDA, ROCr and HIP all stop at the first entry that names no GPU, which is how "-1" and
/// Slurm's "NoDevFiles" hide them all.
std::optional<std::vector<GpuName>> parse_list(std::string_view value) {
    std::vector<GpuName> names;
    for (const std::string_view entry : split(value, ',')) {
        const std::optional<std::int64_t> number = to_integer(entry);
        const std::string word = lower_case(entry);
        if (number.value_or(0) < 0 || word.empty() || word == "nodevfiles" || word == "none")
            break;
        if (number.value_or(0) > limits::id || (!number && !is_uuid(entry)))
            return std::nullopt;
        GpuName name{number.value_or(-1), std::string(number ? "" : entry)};
        if (std::ranges::count(names, name) > 0)
            break;
        names.push_back(std::move(name));
    }
    return names;
}

/// Level Zero takes "card" and "card.tile", and keeps its own order whatever the mask's.
std::optional<std::vector<GpuName>> parse_mask(std::string_view value) {
    constexpr std::int64_t all_tiles = -1;
    std::map<std::int64_t, std::set<std::int64_t>> tiles_of_card;
    for (const std::string_view entry : split(value, ',')) {
        std::vector<std::int64_t> levels;
        for (const std::string_view level : split(entry, '.'))
            levels.push_back(to_integer(level).value_or(-1));
        if (levels.empty() || levels.size() > 2 || std::ranges::min(levels) < 0 ||
            std::ranges::max(levels) > limits::id)
            return std::nullopt;
        tiles_of_card[levels[0]].insert(levels.size() == 2 ? levels[1] : all_tiles);
    }
    std::vector<GpuName> names;
    for (const auto& [card, tiles] : tiles_of_card) {
        names.push_back({card});
        if (!tiles.contains(all_tiles))
            names.back().tiles.assign(tiles.begin(), tiles.end());
    }
    return names;
}

} // namespace

void note_visibility_variables(hwloc_topology_t topology) {
    for (const char* variable : variables)
        if (const char* value = std::getenv(variable))
            hwloc_obj_add_info(hwloc_get_root_obj(topology), info_name(variable).c_str(), value);
}

std::optional<std::string_view> noted_variable(hwloc_topology_t topology, std::string_view name) {
    const char* value =
        hwloc_obj_get_info_by_name(hwloc_get_root_obj(topology), info_name(name).c_str());
    return value ? std::optional(trim(value)) : std::nullopt;
}

std::optional<GpuList> noted_list(hwloc_topology_t topology, const std::string& variable) {
    constexpr std::size_t longest_value = 65536;
    const std::optional<std::string_view> value = noted_variable(topology, variable);
    const bool is_mask = variable == "ZE_AFFINITY_MASK";
    if (!value || (is_mask && (value->empty() || value == "default")))
        return std::nullopt;
    limit_size(*value, longest_value, variable);
    std::optional<std::vector<GpuName>> names = is_mask ? parse_mask(*value) : parse_list(*value);
    if (!names)
        throw InputError(fmt::format("{} is {}, which is no list of {}", variable, quote(*value),
                                     is_mask ? "cards and tiles, such as '0,1.0'"
                                             : "GPU numbers or UUIDs, such as '0,2'"));
    return GpuList{variable, std::move(*names)};
}

std::optional<GpuList> narrowed(const std::optional<GpuList>& outer, std::optional<GpuList> inner) {
    // Slurm puts one list into every vendor's variables, and means the same GPUs by each.
    if (!inner || (outer && outer->names == inner->names))
        return outer;
    if (!outer)
        return inner;
    GpuList list{inner->variable};
    for (const GpuName& name : inner->names) {
        if (name.number >= std::ssize(outer->names))
            break;
        list.names.push_back(name.number < 0 ? name : outer->names[name.number]);
    }
    return list;
}

} // namespace allot
