#include "matcher/read/objects.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {

std::string_view name_of(hwloc_obj_t object) {
    return object->name ? object->name : "";
}

std::string_view info(hwloc_obj_t object, const char* name) {
    const char* value = hwloc_obj_get_info_by_name(object, name);
    return value ? value : "";
}

Amount size_info(hwloc_obj_t object, const char* name) {
    const std::string_view text = info(object, name); // hwloc 3 appends the unit
    const Amount kibibytes = to_integer(text.substr(0, text.rfind("KiB"))).value_or(0);
    return std::clamp<Amount>(kibibytes, 0, limits::count / 1024) * 1024;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(topology, type, at));)
        objects.push_back(at);
    return objects;
}

std::vector<hwloc_obj_t> os_devices_of(hwloc_obj_t card) {
    std::vector<hwloc_obj_t> devices;
    for (hwloc_obj_t child = card->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE)
            devices.push_back(child);
    return devices;
}

hwloc_const_cpuset_t cpus_near(hwloc_topology_t topology, hwloc_obj_t device) {
    return hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
}

std::string bus_id_of(hwloc_obj_t card) {
    if (card->type != HWLOC_OBJ_PCI_DEVICE)
        return "";
    const auto& pci = card->attr->pcidev;
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
}

std::vector<hwloc_obj_t> nvidia_cards(hwloc_topology_t topology) {
    constexpr unsigned pci_display = 0x03;
    std::vector<hwloc_obj_t> cards = objects_of(topology, HWLOC_OBJ_PCI_DEVICE);
    std::erase_if(cards, [](hwloc_obj_t card) {
        const auto& pci = card->attr->pcidev;
        return pci.vendor_id != pci_vendor_nvidia || pci.class_id >> 8 != pci_display;
    });
    std::ranges::sort(cards, {}, bus_id_of);
    return cards;
}

} // namespace allot
