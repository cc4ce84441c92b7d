#include "matcher/read/devices.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

namespace allot {
namespace {

constexpr const char* speed_info = "allot.megabits";

constexpr unsigned pci_nvme = 0x0108;
constexpr unsigned pci_ethernet = 0x0200;
constexpr unsigned pci_fabric = 0x0208;
constexpr unsigned pci_vendor_cray = 0x17db;

/// Empty for a card that is on no fabric, such as a wireless one.
std::string fabric_of(hwloc_obj_t card) {
    std::string fabric;
    const auto& pci = card->attr->pcidev;
    for (hwloc_obj_t port : os_devices_of(card)) {
        const hwloc_obj_osdev_type_t type = port->attr->osdev.type;
        if (type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS)
            continue;
        if (port->subtype)
            return lower_case(as_word(port->subtype));
        if (pci.class_id == pci_ethernet)
            fabric = pci.vendor_id == pci_vendor_cray ? "slingshot" : "ethernet";
        else if (type == HWLOC_OBJ_OSDEV_OPENFABRICS)
            fabric = pci.class_id == pci_fabric ? "omnipath" : "infiniband";
    }
    return fabric;
}

/// Only RDMA devices tell hwloc the state of their ports.
bool has_no_link(hwloc_obj_t card) {
    constexpr std::string_view active = "4";
    return std::ranges::any_of(os_devices_of(card), [&](hwloc_obj_t device) {
        const std::string_view first = info(device, "Port1State");
        return !first.empty() && first != active && info(device, "Port2State") != active;
    });
}

bool carries_ip(hwloc_obj_t card) {
    return std::ranges::any_of(os_devices_of(card), [](hwloc_obj_t port) {
        return port->attr->osdev.type == HWLOC_OBJ_OSDEV_NETWORK;
    });
}

Resource nic_of(hwloc_obj_t card, const std::string& fabric) {
    Resource nic{.type = "nic", .properties = {"fabric=" + fabric}, .down = has_no_link(card)};
    if (carries_ip(card))
        nic.properties.emplace_back("ip");
    if (const Amount speed = to_integer(info(card, speed_info)).value_or(0); speed > 0)
        nic.add(bandwidth_pool(std::min(speed, limits::count)));
    return nic;
}

/// A drive's namespaces make one pool.
Amount nvme_bytes(hwloc_obj_t card) {
    Amount bytes = 0;
    if (card->attr->pcidev.class_id == pci_nvme)
        for (hwloc_obj_t space : os_devices_of(card))
            bytes = std::min(bytes + size_info(space, "Size"), limits::count);
    return bytes / mebibyte * mebibyte;
}

} // namespace

std::vector<LocalPart> find_devices(hwloc_topology_t topology) {
    std::vector<LocalPart> parts;
    std::int64_t nics = 0;
    std::int64_t drives = 0;
    for (hwloc_obj_t card : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
        if (const std::string fabric = fabric_of(card); !fabric.empty()) {
            parts.push_back({nic_of(card, fabric), cpus_near(topology, card), card});
            parts.back().resource.id = nics++;
        } else if (const Amount bytes = nvme_bytes(card); bytes > 0) {
            Resource drive = byte_pool("ssd", bytes);
            drive.id = drives++;
            drive.properties = {"medium=nvme"};
            parts.push_back({std::move(drive), cpus_near(topology, card)});
        }
    }
    return parts;
}

void note_link_speeds(hwloc_topology_t topology) {
    for (hwloc_obj_t card : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
        Amount total = 0;
        for (hwloc_obj_t port : os_devices_of(card)) {
            Amount speed = 0;
            std::ifstream(fmt::format("/sys/class/net/{}/speed", name_of(port))) >> speed;
            total += std::max<Amount>(speed, 0);
        }
        if (total > 0)
            hwloc_obj_add_info(card, speed_info, std::to_string(total).c_str());
    }
}

} // namespace allot
