#include "plugin/query/devices.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace allot::plugin {
namespace {

/// PMIx 6's PMIX_DEVICE and pmix_device_t.
constexpr pmix_data_type_t device_type = 70;
struct PmixDevice {
    char* uuid;
    char* osname;
    pmix_device_type_t type;
};

struct Device {
    Vertex vertex;
    std::string uuid; ///< its vendor's, or else its path in the cluster
    std::string name;
    pmix_device_type_t type;
};

LocationId host_in(const Question& question) {
    return host_named(cluster_of(question), qualifier(question, PMIX_HOSTNAME));
}

pmix_device_type_t type_of(const Cluster& cluster, const Part& part) {
    const KnownTypes& known = cluster.known();
    if (part.type == known.gpu)
        return PMIX_DEVTYPE_GPU;
    if (part.type == known.ssd)
        return PMIX_DEVTYPE_BLOCK;
    if (part.type != known.nic)
        return PMIX_DEVTYPE_UNKNOWN;
    const auto fabric = property_value(part.properties, "fabric");
    return fabric == "infiniband" || fabric == "omnipath" ? PMIX_DEVTYPE_OPENFABRICS
                                                          : PMIX_DEVTYPE_NETWORK;
}

/// Those that are up, and fit `types` and the qualifiers. There is at least one.
std::vector<Device> devices_in(const Question& question, LocationId host,
                               pmix_device_type_t types = ~pmix_device_type_t{0}) {
    if (const pmix_info_t* wanted = find_info(question.qualifiers, PMIX_DEVICE_TYPE))
        if (const auto mask = static_cast<pmix_device_type_t>(read_integer(*wanted)))
            types &= mask;
    const std::string id = qualifier(question, PMIX_DEVICE_ID);
    const Cluster& cluster = cluster_of(question);
    const std::vector<Part>& parts = cluster.layout_of(host).parts;
    std::vector<Device> found;
    for (PartId index = 1; index < parts.size(); ++index) {
        const Part& part = parts[index];
        const pmix_device_type_t type = type_of(cluster, part);
        if ((type & types) == 0 || part.down)
            continue;
        const GpuIdentity* gpu =
            type == PMIX_DEVTYPE_GPU ? cluster.gpu_identity(host, part.id) : nullptr;
        std::string uuid = gpu && !gpu->uuid.empty() ? gpu->uuid : cluster.path({host, index});
        if (id.empty() || id == uuid || id == part.name)
            found.push_back({{host, index}, std::move(uuid), part.name, type});
    }
    if (found.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "the node has no such device");
    return found;
}

std::vector<Device> nics_in(const Question& question) {
    return devices_in(question, host_in(question), PMIX_DEVTYPE_NETWORK | PMIX_DEVTYPE_OPENFABRICS);
}

InfoArray fabric_device(const Cluster& cluster, const Device& nic) {
    constexpr std::size_t bits_per_megabit = 1'000'000;
    InfoArray entries{{PMIX_DEVICE_ID, nic.uuid}, {PMIX_FABRIC_DEVICE_NAME, nic.name}};
    if (const auto fabric = property_value(cluster.properties(nic.vertex), "fabric"))
        entries.add(PMIX_FABRIC_DEVICE_TYPE, *fabric);
    const std::vector<Part>& parts = cluster.layout_of(nic.vertex.location).parts;
    for (PartId inside = nic.vertex.part + 1; inside < parts[nic.vertex.part].end; ++inside) {
        if (cluster.types()[parts[inside].type].name == "bandwidth") {
            const std::size_t speed = parts[inside].size * bits_per_megabit;
            entries.add(PMIX_FABRIC_DEVICE_SPEED, pmix_value_t{PMIX_SIZE, {.size = speed}});
        }
    }
    return entries;
}

/// The cores that hold the CPUs of PMIX_CPUSET, or else all.
std::vector<PartId> cores_in(const Question& question, LocationId host) {
    const Cluster& cluster = cluster_of(question);
    const IdSet cpuset = IdSet::parse(qualifier(question, PMIX_CPUSET));
    const auto is_in_cpuset = [&](const IdSet::Range& range) {
        return std::ranges::any_of(cpuset.ranges(), [&](const IdSet::Range& other) {
            return other.first <= range.last && range.first <= other.last;
        });
    };
    const std::vector<Part>& parts = cluster.layout_of(host).parts;
    std::vector<PartId> cores;
    for (PartId index = 1; index < parts.size(); ++index)
        if (parts[index].type == cluster.known().core &&
            (cpuset.empty() || std::ranges::any_of(parts[index].cpuset.ranges(), is_in_cpuset)))
            cores.push_back(index);
    if (cores.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "the node has no such CPU");
    return cores;
}

/// The levels from a core up to the first vertex that contains the device.
std::uint16_t distance(const std::vector<Part>& parts, PartId core, PartId device) {
    std::uint16_t levels = 0;
    for (PartId above = core; device < above || device >= parts[above].end;
         above = parts[above].parent)
        ++levels;
    return levels;
}

} // namespace

Info node_memory(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    std::uint64_t bytes = 0;
    for (const Part& part : cluster.layout_of(host_in(question)).parts)
        if (part.type == cluster.known().memory && !part.down)
            bytes += part.size;
    if (bytes == 0)
        throw Refusal(PMIX_ERR_NOT_FOUND, "the node's memory is not known");
    return {question.key, bytes};
}

Info devices(const Question& question) {
    if (!can_send(device_type))
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "this libpmix has no pmix_device_t");
    const auto found =
        std::make_shared<std::vector<Device>>(devices_in(question, host_in(question)));
    std::vector<PmixDevice> list;
    for (Device& device : *found)
        list.push_back({device.uuid.data(), device.name.data(), device.type});
    return array_info(question.key, device_type, std::move(list), found);
}

Info device_distances(const Question& question) {
    const LocationId host = host_in(question);
    const std::vector<Part>& parts = cluster_of(question).layout_of(host).parts;
    const std::vector<PartId> cores = cores_in(question, host);
    const auto found = std::make_shared<std::vector<Device>>(devices_in(question, host));
    std::vector<pmix_device_distance_t> list;
    for (Device& device : *found) {
        const auto from = [&](PartId core) { return distance(parts, core, device.vertex.part); };
        const auto [nearest, furthest] = std::ranges::minmax(cores, {}, from);
        list.push_back(
            {device.uuid.data(), device.name.data(), device.type, from(nearest), from(furthest)});
    }
    return array_info(question.key, PMIX_DEVICE_DIST, std::move(list), found);
}

Info fabric_devices(const Question& question) {
    InfoArray list;
    for (const Device& nic : nics_in(question))
        list.add(PMIX_FABRIC_DEVICE, fabric_device(cluster_of(question), nic));
    return {question.key, std::move(list)};
}

Info fabric_device_property(const Question& question) {
    const auto entries =
        std::make_shared<InfoArray>(fabric_device(cluster_of(question), nics_in(question).front()));
    if (const pmix_info_t* property = find_info(*entries, question.key))
        return {question.key, property->value, entries};
    throw Refusal(PMIX_ERR_NOT_FOUND, "that is not known of the device");
}

} // namespace allot::plugin
