#include "plugin/query/inventory.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <nlohmann/json.hpp>

namespace allot::plugin {
namespace {

using Json = nlohmann::ordered_json;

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

    Json json() const {
        std::map<Counts, std::vector<LocationId>, std::greater<>> by_free;
        for (const LocationId host : hosts_)
            by_free[free_on(host)].push_back(host);
        Counts total{};
        Counts free{};
        Json free_by_host = Json::array();
        for (const auto& [counts, hosts] : by_free) {
            free_by_host.push_back(with_counts({{"hosts", names(hosts)}}, counts));
            for (std::size_t at = 0; at < columns.size(); ++at) {
                total[at] += each_[at] / columns[at].unit * std::ssize(hosts);
                free[at] += counts[at] * std::ssize(hosts);
            }
        }
        Counts each = total;
        for (Amount& count : each)
            count /= std::ssize(hosts_);
        const Kind& kind = cluster_.kind_of(hosts_.front());
        return {{"hosts", names(hosts_)},
                {"count", hosts_.size()},
                {"down", kind.down},
                {"properties", kind.properties},
                {"each", with_counts({}, each)},
                {"total", with_counts({}, total)},
                {"free", with_counts({}, free)},
                {"free_by_host", std::move(free_by_host)},
                {"memory", memories()},
                {"nics", nics()}};
    }

private:
    std::string names(const std::vector<LocationId>& hosts) const {
        std::vector<std::string_view> all;
        all.reserve(hosts.size());
        for (const LocationId host : hosts)
            all.push_back(cluster_.location(host).name);
        return fold_hostlist(all);
    }

    Counts free_on(LocationId host) const {
        Counts counts{};
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (types_[at] != no_type)
                counts[at] = ledger_.occupancy().free_in(host, types_[at]) / columns[at].unit;
        return counts;
    }

    /// Having no GPU is a fact, but having no threads or memory means that nobody said.
    Json with_counts(Json object, const Counts& counts) const {
        for (std::size_t at = 0; at < columns.size(); ++at)
            if (each_[at] > 0 || columns[at].type == std::string_view("gpu"))
                object[columns[at].key] = counts[at];
        return object;
    }

    bool is_a(const Part& part, std::string_view type) const {
        return cluster_.types()[part.type].name == type && !part.down;
    }

    Json memories() const {
        Json list = Json::array();
        for (const Part& part : parts_) {
            if (!is_a(part, "memory"))
                continue;
            Json& memory =
                list.emplace_back(Json{{"name", part.name}, {"mib", part.size / mebibyte}});
            for (const char* name : {"bandwidth_mib_s", "latency_ns"})
                if (const auto value =
                        to_integer(property_value(part.properties, name).value_or("")))
                    memory[name] = *value;
        }
        return list;
    }

    Json nics() const {
        Json list = Json::array();
        for (PartId id = 1; id < parts_.size(); ++id) {
            if (!is_a(parts_[id], "nic"))
                continue;
            Json& nic = list.emplace_back(Json{{"name", parts_[id].name}});
            if (const auto fabric = property_value(parts_[id].properties, "fabric"))
                nic["fabric"] = *fabric;
            for (PartId inside = id + 1; inside < parts_[id].end; ++inside)
                if (is_a(parts_[inside], "bandwidth"))
                    nic["bandwidth_mbit_s"] = parts_[inside].size;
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
    Json kinds = Json::array();
    for (const LocationId host : ledger.cluster().hosts())
        if (const auto& hosts = by_kind[ledger.cluster().location(host).kind];
            hosts.front() == host)
            kinds.push_back(KindReport(ledger, hosts).json());
    return kinds.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace allot::plugin
