#include "matcher/read/hardware.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/read/bandwidth.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/listed_links.hpp"
#include "matcher/read/regular_node.hpp"
#include "matcher/read/topology.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace allot {
namespace {

constexpr auto most_parts = static_cast<std::int64_t>(max_location_parts);

std::int64_t number_or(const Value& entry, std::string_view key, std::int64_t absent) {
    const std::optional<Value> number = entry.find(key);
    return number ? number->integer(1, most_parts) : absent;
}

Amount read_bytes(const Value& size) {
    return size.parsed_by([](std::string_view text) { return parse_bytes(text, gibibyte); });
}

void read_bandwidth(const Value& entry, Resource& nic) {
    const std::optional<Value> bandwidth = entry.find("bandwidth");
    if (!bandwidth)
        return;
    if (nic.type != "nic")
        bandwidth->refuse(fmt::format("{} is no NIC", nic.full_name()));
    nic.contents = {bandwidth_pool(bandwidth->parsed_by(parse_network_bandwidth))};
}

/// Adds `count` copies of `model`, numbered after those that `owner` has already.
void add_copies(const Value& entry, Resource model, Resource& owner) {
    if (is_host_type(model.type))
        entry.refuse("hosts belong under 'nodes'");
    const std::int64_t count = entry.is_map() ? number_or(entry, "count", 1) : 1;
    if (std::ssize(owner.contents) + count > most_parts)
        entry.refuse(fmt::format("that makes more than {} parts", most_parts));
    model.id = std::ssize(all_of_type(owner, model.type));
    for (std::int64_t copy = 0; copy < count; ++copy, ++model.id)
        owner.add(model);
}

Resource read_ssd(const Value& entry) {
    Resource ssd = byte_pool("ssd", read_bytes(entry.is_map() ? entry.at("size") : entry));
    if (entry.is_map()) {
        entry.allow_keys({"size", "medium", "count", "properties", "down"});
        read_properties_and_down(entry, ssd);
        if (const std::optional<Value> medium = entry.find("medium"))
            ssd.properties.push_back("medium=" + lower_case(trim(medium->text())));
    }
    add_defaults(ssd.properties, {"medium=ssd"});
    return ssd;
}

Resource read_pool(const Value& entry) {
    entry.allow_keys({"type", "size", "unit", "count", "properties", "down", "feeds", "each"});
    if (const std::optional<Value> each = entry.find("each"); each && !entry.find("feeds"))
        each->refuse("goes only with 'feeds'");
    Resource pool = byte_pool(canonical_type(entry.at("type").text()), 0);
    const Value size = entry.at("size");
    const std::optional<Value> unit = entry.find("unit");
    if (const std::optional<Amount> bytes = unit ? bytes_in_unit(unit->text()) : gibibyte) {
        pool.size = size.parsed_by([&](auto text) { return parse_bytes(text, *bytes); });
    } else if (unit) {
        pool.unit = unit->text();
        pool.size = size.integer(0, limits::count);
    }
    read_properties_and_down(entry, pool);
    return pool;
}

/// The sockets or NUMA domains that `place` names, one by one or by their type.
std::vector<Resource*> domains_named(const Value& place, Resource& node) {
    std::vector<Resource*> found;
    for (const std::string& name : read_names(place)) {
        const std::size_t before = found.size();
        for (Resource* part : all_in(node))
            if ((part->type == "socket" || part->type == "numa") &&
                (part->type == canonical_type(name) || part->full_name() == name))
                found.push_back(part);
        if (found.size() == before)
            place.refuse(fmt::format("the node has no socket or NUMA domain {}", quote(name)));
        if (std::ssize(found) > most_parts)
            break;
        if (found.back()->type != found.front()->type)
            place.refuse("name either sockets or NUMA domains");
    }
    if (found.empty())
        place.refuse("its list of names is empty");
    return found;
}

/// Adds `count` copies of `model`, dealt to `domains` in order and as evenly as can be.
void spread(Resource model, std::int64_t count, const std::vector<Resource*>& domains) {
    for (std::int64_t copy = 0; copy < count; ++copy, ++model.id)
        domains[copy * std::ssize(domains) / count]->add(model);
}

void read_nics(const Value& entry, Resource& node) {
    entry.allow_keys({"fabric", "bandwidth", "count", "in", "properties", "down"});
    const std::string fabric = lower_case(trim(entry.at("fabric").text()));
    Resource nic{.type = "nic", .properties = {"fabric=" + fabric}};
    if (fabric == "ethernet")
        nic.properties.emplace_back("ip");
    read_bandwidth(entry, nic);
    read_properties_and_down(entry, nic);
    const std::optional<Value> place = entry.find("in");
    if (!place)
        return add_copies(entry, nic, node);
    const std::vector<Resource*> domains = domains_named(*place, node);
    const std::int64_t count = number_or(entry, "count", std::ssize(domains));
    if (std::ssize(all_in(node)) + count > most_parts)
        entry.refuse(fmt::format("that makes more than {} parts", most_parts));
    nic.id = std::ssize(all_of_type(node, "nic"));
    spread(nic, count, domains);
}

Resource read_device(const Value& entry) {
    entry.allow_keys({"type", "count", "properties", "down"});
    Resource device{.type = canonical_type(entry.at("type").text())};
    read_properties_and_down(entry, device);
    return device;
}

/// The lowest vertices that group cores.
std::vector<Resource*> domains_of(Resource& node) {
    for (const std::string_view type : {"numa", "socket"})
        if (std::vector<Resource*> domains = all_of_type(node, type); !domains.empty())
            return domains;
    return {&node};
}

void read_gpus(const Value& entry, Resource& node) {
    if (!all_of_type(node, "gpu").empty())
        entry.refuse("the topology has GPUs of its own");
    Resource gpu{"gpu", 0};
    if (entry.is_map()) {
        entry.allow_keys({"count", "vendor", "model", "memory", "properties"});
        if (const std::optional<Value> vendor = entry.find("vendor"))
            gpu.properties.push_back("vendor=" + lower_case(trim(vendor->text())));
        if (const std::optional<Value> model = entry.find("model"))
            gpu.properties.push_back("model=" + as_word(model->text()));
        if (const std::optional<Value> memory = entry.find("memory"))
            gpu.properties.push_back(memory_property(read_bytes(*memory)));
        read_properties_and_down(entry, gpu);
    }
    const std::int64_t count = (entry.is_map() ? entry.at("count") : entry).integer(0, most_parts);
    spread(gpu, count, domains_of(node));
}

Resource read_short_form(const Value& entry) {
    const std::optional<Value> memory = entry.find("memory");
    const HardwareCounts counts{.sockets = number_or(entry, "sockets", 1),
                                .numa_per_socket = number_or(entry, "numa", 0),
                                .cores = entry.at("cores").integer(0, most_parts),
                                .threads_per_core = number_or(entry, "threads", 1),
                                .memory = memory ? read_bytes(*memory) : 0};
    return entry.at("cores").placing_errors([&] { return regular_node(counts); });
}

void read_part_settings(const Value& entry, Resource& node) {
    entry.allow_keys({"names", "properties", "down", "bandwidth"});
    std::map<std::string, Resource*> parts;
    for (Resource* part : all_in(node))
        if (part != &node && part->type != "bandwidth")
            parts.emplace(part->full_name(), part);
    for (const std::string& name : read_names(entry.at("names"))) {
        const auto part = parts.find(name);
        if (part == parts.end())
            entry.refuse(fmt::format("the node has no part {}", quote(name)));
        read_properties_and_down(entry, *part->second);
        read_bandwidth(entry, *part->second);
    }
}

Properties properties_in(const Value& value) {
    Properties properties;
    const auto add = [&](std::string_view name, std::string_view text) {
        properties.push_back(fmt::format("{}{}{}", trim(name), text.empty() ? "" : "=", text));
    };
    for (const Value item : value.one_or_more()) {
        if (!item.is_map()) {
            std::string_view rest = item.text();
            const std::string_view name = take_until(rest, '=');
            add(name, trim(rest));
            continue;
        }
        // A bare name matches any value, so "fat=false" would pass for "fat".
        for (const Value member : item.members())
            if (member.is_null() || lower_case(member.text()) != "false")
                add(member.key(), member.is_null() ? "" : trim(member.text()));
    }
    return properties;
}

} // namespace

std::vector<Value> entries_of(const Value& owner, std::string_view key) {
    std::vector<Value> entries;
    if (const std::optional<Value> list = owner.find(key))
        for (const Value entry : list->one_or_more())
            entries.push_back(entry);
    return entries;
}

std::vector<std::string> read_names(const Value& lists) {
    std::vector<std::string> names;
    for (const Value list : lists.one_or_more()) {
        for (std::string& name : list.parsed_by(expand_hostlist))
            names.push_back(std::move(name));
        if (names.size() > limits::list_entries)
            list.refuse(fmt::format("there are more than {} names", limits::list_entries));
    }
    return names;
}

std::size_t names_per_parent(const Value& entry, std::size_t names, std::size_t parents,
                             std::string_view noun) {
    if (names == 0)
        entry.refuse("its list of names is empty");
    const std::optional<Value> each = entry.find("each");
    if (!each && names % parents != 0)
        entry.refuse(fmt::format("{} names do not divide evenly among {} {}; say how many go "
                                 "to each with 'each'",
                                 names, parents, noun));
    if (!each)
        return names / parents;
    const auto share = static_cast<std::size_t>(each->integer(1, limits::list_entries));
    if (share * parents < names)
        each->refuse(fmt::format("{} {} of {} cannot take {} names", parents, noun, share, names));
    return share;
}

void read_properties(const Value& entry, Resource& resource) {
    if (const std::optional<Value> given = entry.find("properties")) {
        const Properties earlier = std::exchange(resource.properties, properties_in(*given));
        add_defaults(resource.properties, earlier);
    }
}

void read_properties_and_down(const Value& entry, Resource& resource) {
    read_properties(entry, resource);
    if (const std::optional<Value> down = entry.find("down"))
        resource.down = down->boolean();
}

std::vector<FeedingPools> read_pools_that_may_feed(const Value& entry, Resource& owner) {
    for (const Value& ssd : entries_of(entry, "ssd"))
        add_copies(ssd, read_ssd(ssd), owner);
    std::vector<FeedingPools> feeding;
    for (const Value& pool : entries_of(entry, "pools")) {
        const std::size_t first = owner.contents.size();
        add_copies(pool, read_pool(pool), owner);
        if (!pool.find("feeds"))
            continue;
        feeding.push_back({pool});
        for (const Resource& added : std::span(owner.contents).subspan(first))
            feeding.back().names.push_back(added.full_name());
    }
    return feeding;
}

void read_pools(const Value& entry, Resource& owner) {
    for (const FeedingPools& feeding : read_pools_that_may_feed(entry, owner))
        feeding.entry.at("feeds").refuse("only a pool at the top level may feed hosts");
}

void read_share(const Value& entry, Resource& node) {
    const std::optional<Value> only = entry.find("only");
    if (!only)
        return;
    only->allow_keys({"cpus", "memory", "gpus", "gpu_type"});
    NodeShare share;
    if (const std::optional<Value> cpus = only->find("cpus"))
        share.cpus = cpus->parsed_by(IdSet::parse);
    if (const std::optional<Value> memory = only->find("memory"))
        share.memory = read_bytes(*memory);
    if (const std::optional<Value> gpus = only->find("gpus"))
        share.gpus = gpus->parsed_by(IdSet::parse);
    if (const std::optional<Value> type = only->find("gpu_type"))
        share.gpu_type = type->text();
    only->placing_errors([&] { keep_only(share, node); });
}

Resource HardwareReader::read(const Value& entry) {
    Resource node = read_processors(entry);
    if (const std::optional<Value> gpus = entry.find("gpus"))
        read_gpus(*gpus, node);
    for (const Value& nic : entries_of(entry, "nics"))
        read_nics(nic, node);
    for (const Value& device : entries_of(entry, "devices"))
        add_copies(device, read_device(device), node);
    read_pools(entry, node);
    for (const Value& settings : entries_of(entry, "parts"))
        read_part_settings(settings, node);
    read_gpu_links(entry, node);
    read_share(entry, node);
    return node;
}

Resource HardwareReader::read_processors(const Value& entry) {
    const std::optional<Value> xml = entry.find("xml");
    const std::optional<Value> synthetic = entry.find("synthetic");
    if (xml.has_value() + synthetic.has_value() + entry.find("cores").has_value() != 1)
        entry.refuse("a node needs exactly one of 'cores', 'xml' and 'synthetic'");
    for (const std::string_view key : {"sockets", "numa", "threads", "memory"})
        if (const std::optional<Value> extra = entry.find(key); extra && (xml || synthetic))
            extra->refuse("goes only with 'cores'; a topology gives its own");
    if (xml)
        return read_xml(*xml);
    return synthetic ? synthetic->parsed_by(node_from_synthetic) : read_short_form(entry);
}

const Resource& HardwareReader::read_xml(const Value& xml) {
    const auto parse = [this](std::string_view text) {
        if (trim(text).starts_with('<'))
            return node_from_xml(text);
        const std::string path = std::filesystem::path(origin_).parent_path() / text;
        const std::string content = read_file(path, limits::text_bytes);
        return within(path, [&] { return node_from_xml(content); });
    };
    const auto [parsed, is_new] = parsed_xml_.try_emplace(xml.text());
    if (is_new)
        parsed->second = xml.parsed_by(parse);
    return parsed->second;
}

} // namespace allot
