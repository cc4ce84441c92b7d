#include "plugin/query/inventory.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

namespace allot::plugin {
namespace {

/// What the inventory counts on every node.
struct Column {
    const char* key;
    const char* type;
    Amount unit;
};

constexpr std::array<Column, 5> columns{{{"cores", "core", 1},
                                         {"threads", "hwthread", 1},
                                         {"gpus", "gpu", 1},
                                         {"memory_mib", "memory", mebibyte},
                                         {"storage_mib", "ssd", mebibyte}}};
using Counts = std::array<Amount, columns.size()>;

/// The properties that the inventory reports as members, by their JSON type.
constexpr const char* text_facts[] = {"vendor", "model", "fabric"};
constexpr const char* number_facts[] = {"bandwidth_mib_s", "latency_ns", "memory_channels"};
constexpr const char* flag_facts[] = {"ip", "mig"};

void add_facts(OrderedJson& object, const Properties& properties) {
    for (const char* name : text_facts)
        if (const std::optional<std::string_view> text = property_value(properties, name))
            object[name] = *text;
    for (const char* name : number_facts)
        if (const auto number = to_integer(property_value(properties, name).value_or("")))
            object[name] = *number;
    for (const char* name : flag_facts)
        if (has_property(properties, name))
            object[name] = true;
}

/// Nothing if the property is missing, or if a cluster file has made it something else.
std::optional<Amount> memory_in(const Properties& properties) {
    const std::optional<std::string_view> text = property_value(properties, "memory");
    try {
        return text ? std::optional(parse_bytes(*text, gibibyte)) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt;
    }
}

class KindReport {
public:
    KindReport(const Ledger& ledger, const std::vector<LocationId>& hosts)
        : ledger_(ledger), cluster_(ledger.cluster()), hosts_(hosts),
          parts_(cluster_.layout_of(hosts.front()).parts) {
        for (std::size_t at = 0; at < columns.size(); ++at) {
            types_[at] = cluster_.find_type(columns[at].type).value_or(no_type);
            for (const Part& part : parts_)
                if (part.type == types_[at] && !part.down)
                    each_[at] += cluster_.types()[part.type].is_pool() ? part.size : 1;
        }
    }

    OrderedJson json() const {
        std::map<Counts, std::vector<LocationId>, std::greater<>> by_free;
        for (const LocationId host : hosts_)
            by_free[free_on(host)].push_back(host);
        Counts total{};
        Counts free{};
        OrderedJson free_by_host = OrderedJson::array();
        for (const auto& [counts, hosts] : by_free) {
            free_by_host.push_back(with_counts({{"hosts", cluster_.hostlist_of(hosts)}}, counts));
            for (std::size_t at = 0; at < columns.size(); ++at) {
                total[at] += each_[at] / columns[at].unit * std::ssize(hosts);
                free[at] += counts[at] * std::ssize(hosts);
            }
        }
        Counts each = total;
        for (Amount& count : each)
            count /= std::ssize(hosts_);
        const Kind& kind = cluster_.kind_of(hosts_.front());
        OrderedJson report{{"hosts", cluster_.hostlist_of(hosts_)},
                           {"count", hosts_.size()},
                           {"down", kind.down},
                           {"properties", kind.properties},
                           {"each", with_counts({}, each)},
                           {"total", with_counts({}, total)},
                           {"free", with_counts({}, free)},
                           {"free_by_host", std::move(free_by_host)},
                           {"memory", list_of("memory")},
                           {"nics", list_of("nic")},
                           {"numa", list_of("numa")},
                           {"gpus", list_of("gpu")},
                           {"gpu_ids", gpu_ids()}};
        add_facts(report, kind.properties);
        return report;
    }

private:
    Counts free_on(LocationId host) const {
        Counts counts{};
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (types_[at] != no_type)
                counts[at] = ledger_.occupancy().free_in(host, types_[at]) / columns[at].unit;
        return counts;
    }

    /// Having no GPU is a fact, but having no threads or memory means that nobody said.
    OrderedJson with_counts(OrderedJson object, const Counts& counts) const {
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (each_[at] > 0 || columns[at].type == std::string_view("gpu"))
                object[columns[at].key] = counts[at];
        return object;
    }

    bool is_a(const Part& part, std::string_view type) const {
        return cluster_.types()[part.type].name == type && !part.down;
    }

    /// An object for each part of a type, with its name and what is known of it.
    OrderedJson list_of(std::string_view type) const {
        OrderedJson list = OrderedJson::array();
        for (PartId id = 1; id < parts_.size(); ++id) {
            if (!is_a(parts_[id], type))
                continue;
            OrderedJson& entry = list.emplace_back(OrderedJson{{"name", parts_[id].name}});
            add_facts(entry, parts_[id].properties);
            add_sizes(entry, id);
            add_numa(entry, id);
        }
        return list;
    }

    void add_sizes(OrderedJson& entry, PartId id) const {
        const Part& part = parts_[id];
        if (is_a(part, "memory"))
            entry["mib"] = part.size / mebibyte;
        if (const std::optional<Amount> bytes = memory_in(part.properties))
            entry["memory_mib"] = *bytes / mebibyte;
        for (PartId inside = id + 1; is_a(part, "nic") && inside < part.end; ++inside)
            if (is_a(parts_[inside], "bandwidth"))
                entry["bandwidth_mbit_s"] = parts_[inside].size;
    }

    void add_numa(OrderedJson& entry, PartId id) const {
        while ((id = parts_[id].parent) != 0)
            if (is_a(parts_[id], "numa"))
                entry["numa"] = parts_[id].name;
    }

    OrderedJson gpu_ids() const {
        OrderedJson list = OrderedJson::array();
        for (const LocationId host : hosts_)
            for (const GpuIdentity& gpu : cluster_.location(host).gpus) {
                OrderedJson& entry = list.emplace_back(
                    OrderedJson{{"host", cluster_.location(host).name}, {"gpu", gpu.gpu}});
                if (!gpu.uuid.empty())
                    entry["uuid"] = gpu.uuid;
                if (!gpu.bus_id.empty())
                    entry["bus_id"] = gpu.bus_id;
            }
        return list;
    }

    const Ledger& ledger_;
    const Cluster& cluster_;
    const std::vector<LocationId>& hosts_;
    const std::vector<Part>& parts_;
    std::array<TypeId, columns.size()> types_{};
    Counts each_{};
};

} // namespace

std::string inventory_json(const Ledger& ledger) {
    std::map<KindId, std::vector<LocationId>> by_kind;
    for (const LocationId host : ledger.cluster().hosts())
        by_kind[ledger.cluster().location(host).kind].push_back(host);
    OrderedJson kinds = OrderedJson::array();
    for (const LocationId host : ledger.cluster().hosts())
        if (const auto& hosts = by_kind[ledger.cluster().location(host).kind];
            hosts.front() == host)
            kinds.push_back(KindReport(ledger, hosts).json());
    return json_text(kinds);
}

} // namespace allot::plugin
