#include "matcher/read/slurm/gres.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/slurm/gres_links.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>

namespace allot::slurm {
namespace {

constexpr std::string_view gres_keys[] = {"autodetect", "cores", "count",         "cpus",
                                          "file",       "flags", "multiplefiles", "name",
                                          "nodename",   "type",  "links"};

/// Types that mean something else to allot.
constexpr std::string_view taken_types[] = {
    "bandwidth", "block", "cluster", "core", "hwthread",     "memory", "node",
    "numa",      "slot",  "socket",  "ssd",  "storage_node", "switch"};

/// One entry of `Gres=`: NAME[:TYPE][:no_consume][:COUNT]
struct Entry {
    std::string name;
    std::string type;
    Amount count = 1;
    bool is_consumed = true;
};

/// "4", or "4G" for 4 × 1024³.
std::optional<Amount> to_count(std::string_view text) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::optional<Amount> number = to_integer(text.substr(0, digits));
    const std::optional<Amount> factor =
        digits == text.size() ? 1 : bytes_in_unit(text.substr(digits));
    if (!number || !factor || text.size() > digits + 1 || *number > limits::count / *factor)
        return std::nullopt;
    return *number * *factor;
}

Entry parse_entry(std::string_view text, const Line& line) {
    // `slurmd -G` and `scontrol` append the sockets, as in "gpu:2(S:0)".
    std::vector<std::string_view> fields = split(text.substr(0, text.find('(')), ':');
    Entry entry{.is_consumed = std::erase(fields, "no_consume") == 0};
    if (const std::optional<Amount> count =
            fields.size() > 1 ? to_count(fields.back()) : std::nullopt) {
        entry.count = *count;
        fields.pop_back();
    }
    if (fields.empty() || fields.size() > 2 || as_word(fields[0]).empty())
        line.refuse(fmt::format("gres: expected NAME[:TYPE]:COUNT, not {}", quote(text)));
    entry.name = lower_case(fields[0]);
    entry.type = fields.size() == 2 ? fields[1] : "";
    if ((entry.name == "gpu" || entry.name == "nic") && entry.count > Amount{max_location_parts})
        line.refuse(fmt::format("gres: that makes more than {} parts", max_location_parts));
    return entry;
}

/// A GPU or NIC.
struct Device {
    std::string type;
    std::string vendor;
    IdSet cores;
    LinkCounts links;
    bool is_counted = false; ///< by the node's `Gres=`
};

/// From whichever of a line's settings gives it away.
std::string vendor_in(const Line& line) {
    constexpr std::pair<const char*, const char*> signs[] = {
        {"nvidia", "nvidia"}, {"nvml", "nvidia"},     {"amd_gpu", "amd"},
        {"rsmi", "amd"},      {"intel_gpu", "intel"}, {"oneapi", "intel"}};
    std::set<std::string> vendors;
    for (const char* key : {"autodetect", "file", "multiplefiles", "flags"})
        for (const auto& [sign, vendor] : signs)
            if (lower_case(line.text(key)).find(sign) != std::string::npos)
                vendors.insert(vendor);
    return vendors.size() == 1 ? *vendors.begin() : "";
}

std::size_t devices_in(const Line& line) {
    if (line.settings.contains("file"))
        return line.names("file").size();
    return line.number("count", max_location_parts).value_or(1);
}

/// Empty unless the line has `Links` that Slurm would use.
LinkCounts links_in(const Line& line) {
    const std::optional<LinkCounts> counts = parse_link_counts(line.text("links"));
    return counts && devices_in(line) == 1 ? *counts : LinkCounts{};
}

std::vector<Device> described_in(const std::vector<const Line*>& lines, std::string_view name) {
    std::vector<Device> devices;
    for (const Line* line : lines) {
        if (lower_case(line->text("name")) != name)
            continue;
        const std::string_view cores =
            line->text(line->settings.contains("cores") ? "cores" : "cpus");
        const std::size_t count = devices_in(*line);
        if (devices.size() + count > max_location_parts)
            line->refuse(fmt::format("that makes more than {} parts", max_location_parts));
        devices.insert(devices.end(), count,
                       {std::string(line->text("type")), vendor_in(*line),
                        within(line->place, [&] { return IdSet::parse(cores); }), links_in(*line)});
    }
    return devices;
}

/// Marks the devices that `entry` stands for, and adds those that gres.conf does not describe.
void count_devices(const Entry& entry, std::vector<Device>& devices) {
    Amount left = entry.count;
    for (Device& device : devices) {
        const bool fits = entry.type.empty() || device.type.empty() ||
                          lower_case(device.type) == lower_case(entry.type);
        if (left == 0 || device.is_counted || !fits)
            continue;
        device.is_counted = true;
        device.type = device.type.empty() ? entry.type : device.type;
        --left;
    }
    devices.insert(devices.end(), left, {.type = entry.type, .is_counted = true});
}

/// The one socket that has any of `cores`, or else the node.
Resource& owner_of(const IdSet& cores, Resource& node) {
    std::vector<Resource*> sockets = all_of_type(node, "socket");
    std::erase_if(sockets, [&](const Resource* socket) {
        return std::ranges::none_of(socket->contents, [&](const Resource& part) {
            return part.type == "core" && cores.contains(part.id);
        });
    });
    return sockets.size() == 1 ? *sockets.front() : node;
}

void add_devices(const std::string& name, std::vector<Entry> entries,
                 const std::vector<const Line*>& lines, Resource& node) {
    std::erase_if(entries,
                  [&](const Entry& entry) { return entry.name != name || !entry.is_consumed; });
    std::stable_partition(entries.begin(), entries.end(),
                          [](const Entry& entry) { return !entry.type.empty(); });
    std::vector<Device> devices = described_in(lines, name);
    for (const Entry& entry : entries)
        count_devices(entry, devices);
    std::string detected;
    for (const Line* line : lines)
        if (line->settings.contains("autodetect") && !line->settings.contains("name"))
            detected = vendor_in(*line);
    std::vector<LinkCounts> links;
    for (std::int64_t id = 0; const Device& device : devices) {
        if (!device.is_counted)
            continue;
        Resource part{name, id++};
        links.push_back(device.links);
        if (!as_word(device.type).empty())
            part.properties.push_back("model=" + as_word(device.type));
        if (const std::string& vendor = device.vendor.empty() ? detected : device.vendor;
            name == "gpu" && !vendor.empty())
            part.properties.push_back("vendor=" + vendor);
        (device.cores.empty() ? node : owner_of(device.cores, node)).add(std::move(part));
    }
    if (name == "gpu")
        node.gpu_links = links_of(links);
}

void add_pool(const Entry& entry, Resource& node) {
    std::string type = canonical_type(entry.name);
    if (std::ranges::count(taken_types, type) > 0)
        type = "gres_" + entry.name;
    Resource pool{.type = type,
                  .id = std::ssize(all_of_type(node, type)),
                  .unit = "units",
                  .size = entry.count};
    if (!as_word(entry.type).empty())
        pool.properties.push_back("model=" + as_word(entry.type));
    node.add(std::move(pool));
}

} // namespace

Gres::Gres(std::vector<Line> gres_conf, const Nodes& nodes, std::vector<std::string>& warnings)
    : lines_(std::move(gres_conf)), lines_of_node_(nodes.all().size()) {
    std::size_t mentions = 0;
    for (std::size_t at = 0; at < lines_.size(); ++at) {
        const Line& line = lines_[at];
        line.allow_keys(gres_keys, {});
        if (line.kind != "name" && line.kind != "nodename" && line.kind != "autodetect")
            line.refuse("a line must begin with Name, NodeName or AutoDetect");
        if (!line.text("links").empty() && links_in(line).empty())
            warnings.push_back(line.place + ": Links is not used; it needs a line for one device, "
                                            "and counts with one -1, such as 2,-1,0");
        const std::vector<std::string> names = line.names("nodename");
        if ((mentions += names.empty() ? lines_of_node_.size() : names.size()) >
            max_described_vertices)
            line.refuse(
                fmt::format("the lines concern more than {} nodes in all", max_described_vertices));
        for (const std::string& name : names)
            if (const std::optional<std::size_t> node = nodes.find(name))
                lines_of_node_[*node].push_back(at);
        if (names.empty())
            for (LineSet& lines : lines_of_node_)
                lines.push_back(at);
    }
}

void Gres::add_to(Resource& node, const Line& node_line, const LineSet& lines) {
    std::vector<Entry> entries;
    for (const std::string_view text : split(node_line.text("gres"), ','))
        if (!text.empty())
            entries.push_back(parse_entry(text, node_line));
    if (entries.size() > max_types)
        node_line.refuse(fmt::format("gres: there are more than {} entries", max_types));
    std::vector<const Line*> own_lines;
    for (const std::size_t at : lines)
        own_lines.push_back(&lines_[at]);

    for (const char* name : {"gpu", "nic"})
        add_devices(name, entries, own_lines, node);
    for (const Entry& entry : entries)
        if (entry.name == "mps" || entry.name == "shard")
            unused_.insert(entry.name);
        else if (!entry.is_consumed)
            node.properties.push_back(fmt::format("{}={}", entry.name, entry.count));
        else if (entry.name != "gpu" && entry.name != "nic" && entry.count > 0)
            add_pool(entry, node);
}

} // namespace allot::slurm
