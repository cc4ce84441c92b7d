#include "matcher/read/nvml.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <span>

namespace allot {
namespace {

constexpr const char* nvml_info = "allot.nvml";

/// The library comes with the driver, so it is opened at run time and needs no headers.
class Nvml {
public:
    using Device = void*;

    Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_NODELETE)) {
        is_ready_ = library_ && call("nvmlInit_v2");
    }
    Nvml(const Nvml&) = delete;
    Nvml& operator=(const Nvml&) = delete;
    ~Nvml() {
        if (is_ready_)
            call("nvmlShutdown");
        if (library_)
            dlclose(library_);
    }

    /// The card and then its MIG instances; nothing if this process may not use it.
    std::vector<Device> devices_at(const std::string& bus_id) const {
        Device card = nullptr;
        if (!is_ready_ || !call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &card))
            return {};
        std::vector<Device> devices{card};
        unsigned most = 0;
        call("nvmlDeviceGetMaxMigDeviceCount", card, &most);
        for (unsigned index = 0; index < most; ++index)
            if (Device instance = nullptr;
                call("nvmlDeviceGetMigDeviceHandleByIndex", card, index, &instance))
                devices.push_back(instance);
        return devices;
    }

    /// "UUID,bytes,model,instance"
    std::string describe(Device device) const {
        std::array<unsigned long long, 3> total_free_used{};
        call("nvmlDeviceGetMemoryInfo", device, total_free_used.data());
        unsigned gpu_instance = 0;
        unsigned compute_instance = 0;
        const bool is_mig = call("nvmlDeviceGetGpuInstanceId", device, &gpu_instance) &&
                            call("nvmlDeviceGetComputeInstanceId", device, &compute_instance);
        return fmt::format("{},{},{},{}", text("nvmlDeviceGetUUID", device), total_free_used[0],
                           as_word(text("nvmlDeviceGetName", device)),
                           is_mig ? fmt::format("{}/{}", gpu_instance, compute_instance) : "");
    }

private:
    /// False if the call fails, or if an older driver lacks it.
    template <typename... Arguments>
    bool call(const char* name, Arguments... arguments) const {
        const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
        return function && function(arguments...) == 0;
    }

    std::string text(const char* name, Device device) const {
        constexpr unsigned longest = 96;
        std::array<char, longest + 1> buffer{};
        call(name, device, buffer.data(), longest);
        return buffer.data();
    }

    void* library_;
    bool is_ready_ = false;
};

} // namespace

void note_nvml_devices(hwloc_topology_t topology) {
    const std::vector<hwloc_obj_t> cards = nvidia_cards(topology);
    if (cards.empty())
        return;
    const Nvml nvml;
    for (hwloc_obj_t card : cards)
        for (const Nvml::Device device : nvml.devices_at(bus_id_of(card)))
            hwloc_obj_add_info(card, nvml_info, nvml.describe(device).c_str());
}

std::vector<NvmlDevice> noted_nvml_devices(hwloc_obj_t card) {
    std::vector<NvmlDevice> devices;
    for (const hwloc_info_s& entry : std::span(card->infos, card->infos_count)) {
        if (entry.name != std::string_view(nvml_info))
            continue;
        std::string_view rest = entry.value;
        NvmlDevice& device = devices.emplace_back();
        device.uuid = take_until(rest, ',');
        device.memory =
            std::clamp<Amount>(to_integer(take_until(rest, ',')).value_or(0), 0, limits::count);
        device.model = as_word(take_until(rest, ','));
        device.instance = rest;
    }
    return devices;
}

} // namespace allot
