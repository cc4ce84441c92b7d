#include "tools/gpus/environment.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace allot::gpus {
namespace {

constexpr std::int64_t max_gpus_of_a_rank = 4096;

using Names = std::vector<std::string>;

/// A process's GPUs as one vendor's runtime calls them.
struct VendorGpus {
    Names numbers;
    Names uuids; ///< none, or one for each number

    const Names& surest() const { return uuids.empty() ? numbers : uuids; }
};

std::string list_of(const Names& names) {
    return joined(names, ",");
}

void show_nvidia(const VendorGpus& gpus, Environment& environment) {
    environment["CUDA_VISIBLE_DEVICES"] = list_of(gpus.surest());
    // Left to itself, CUDA counts the fastest card first.
    if (!gpus.numbers.empty())
        environment["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

/// ROCr filters first, and HIP and OpenCL then count among the GPUs that it has left. Their lists
/// are set too, or an inherited one would be applied to those.
void show_amd(const VendorGpus& gpus, Environment& environment) {
    std::vector<int> remaining(gpus.numbers.size());
    std::iota(remaining.begin(), remaining.end(), 0);
    environment["ROCR_VISIBLE_DEVICES"] = list_of(gpus.surest());
    environment["HIP_VISIBLE_DEVICES"] = joined(remaining, ",");
    environment["GPU_DEVICE_ORDINAL"] = environment["HIP_VISIBLE_DEVICES"];
}

void show_intel(const VendorGpus& gpus, Environment& environment) {
    // An empty mask hides nothing, but a mask that names only a missing device hides all.
    const std::string mask =
        gpus.numbers.empty() ? std::to_string(max_gpus_of_a_rank) : list_of(gpus.numbers);
    environment["ZE_AFFINITY_MASK"] = mask;
    if (mask.find('.') != std::string::npos)
        environment["ZE_FLAT_DEVICE_HIERARCHY"] = "COMPOSITE";
}

Names numbers_in(const IdSet& ids) {
    if (ids.size() > max_gpus_of_a_rank)
        throw InputError(fmt::format("a rank has more than {} GPUs", max_gpus_of_a_rank));
    Names numbers;
    for (const std::int64_t id : ids.ids())
        numbers.push_back(std::to_string(id));
    return numbers;
}

/// Those of `vendor`, and any whose vendor is unknown.
VendorGpus gpus_of(std::string_view vendor, const GpuSelection& selection) {
    if (selection.devices.empty())
        return {numbers_in(selection.ids), selection.uuids};
    VendorGpus gpus;
    for (std::size_t at = 0; at < selection.devices.size(); ++at) {
        std::string_view number = selection.devices[at];
        if (const std::string_view own = take_until(number, ':'); !own.empty() && own != vendor)
            continue;
        gpus.numbers.emplace_back(number);
        if (selection.uuids.size() == selection.devices.size())
            gpus.uuids.push_back(selection.uuids[at]);
    }
    return gpus;
}

} // namespace

Environment environment_for(const GpuSelection& selection) {
    if (!selection.uuids.empty() && std::ssize(selection.uuids) != selection.ids.size())
        throw InputError(fmt::format("{} for {}", counted(std::ssize(selection.uuids), "UUID"),
                                     counted(selection.ids.size(), "GPU")));
    const std::string& vendor = selection.vendor;
    const bool is_known = vendor == "nvidia" || vendor == "amd" || vendor == "intel";
    Environment environment;
    if (!is_known || vendor == "nvidia")
        show_nvidia(gpus_of("nvidia", selection), environment);
    if (!is_known || vendor == "amd")
        show_amd(gpus_of("amd", selection), environment);
    if (!is_known || vendor == "intel")
        show_intel(gpus_of("intel", selection), environment);
    // To HIP this is another name for its own list, and Ray and vLLM require the two to agree.
    if (vendor == "amd")
        environment["CUDA_VISIBLE_DEVICES"] = environment["HIP_VISIBLE_DEVICES"];
    return environment;
}

GpuSelection selection_in(const Json& slot) {
    try {
        return {IdSet::parse(slot.value("gpus", "")), slot.value("gpu_uuids", Names{}),
                slot.value("gpu_vendor", ""), slot.value("gpu_devices", Names{})};
    } catch (const nlohmann::json::exception& error) {
        throw InputError(fmt::format("a slot's GPUs are malformed: {}", error.what()));
    }
}

} // namespace allot::gpus
