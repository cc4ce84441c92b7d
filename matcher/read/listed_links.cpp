#include "matcher/read/listed_links.hpp"

#include "matcher/read/bandwidth.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

/// Enough for a link between every two GPUs, and dozens of switches besides.
constexpr std::size_t max_listed_gpu_links = max_linked_gpus * max_linked_gpus;

Amount bandwidth_in(const Value& entry, Amount (*parse)(std::string_view)) {
    const std::optional<Value> bandwidth = entry.find("bandwidth");
    return bandwidth ? bandwidth->parsed_by(parse) : 0;
}

std::vector<std::int64_t> gpus_between(const Value& between, const IdSet& present) {
    IdSet listed;
    for (const Value ids : between.one_or_more())
        listed.add(ids.parsed_by(IdSet::parse));
    std::vector<std::int64_t> gpus;
    for (const auto [first, last] : listed.ranges())
        for (std::int64_t id = first; id <= last; ++id)
            if (!present.contains(gpus.emplace_back(id)))
                between.refuse(fmt::format("the node has no GPU {}", id));
    if (gpus.size() < 2)
        between.refuse("name at least two GPUs");
    return gpus;
}

/// Finds what names stand for, and counts the links before any is made.
class LinkReader {
public:
    LinkReader(const Cluster& cluster, ClusterBuilder& builder)
        : cluster_(cluster), builder_(builder) {
        const TypeId type = cluster.find_type("switch").value_or(no_type);
        for (LocationId id = 0; id < cluster.locations().size(); ++id)
            for (PartId part = 0; !cluster.is_host(id) && part < cluster.layout_of(id).parts.size();
                 ++part)
                if (cluster.part({id, part}).type == type)
                    switches_.insert(cluster.name({id, part}));
    }

    void read_network(const std::vector<Value>& entries) {
        for (const Value& entry : entries)
            declare_switches(entry);
        for (const Value& entry : entries)
            link(entry);
    }

    void read_feeds(const FeedingPools& feeding) {
        const Value list = feeding.entry.at("feeds");
        const std::vector<std::string> names = read_names(list);
        count(list, names.size());
        const std::size_t share =
            names_per_parent(feeding.entry, names.size(), feeding.names.size(), "pools");
        std::size_t next = 0;
        for (const std::string& pool : feeding.names) {
            Feed feed{pool};
            for (; next < names.size() && feed.hosts.size() < share; ++next)
                feed.hosts.push_back(host_named(list, names[next], "host", {}));
            builder_.feed(std::move(feed));
        }
    }

private:
    void count(const Value& place, std::size_t links) {
        if (links == 0)
            place.refuse("its list of names is empty");
        if ((links_ += links) > max_network_links)
            place.refuse(fmt::format("that makes more than {} links", max_network_links));
    }

    void declare_switches(const Value& entry) {
        entry.allow_keys({"switch", "to", "bandwidth"});
        const Value list = entry.at("switch");
        const std::vector<std::string> names = read_names(list);
        count(entry, names.size() * read_names(entry.at("to")).size());
        for (const std::string& name : names) {
            if (cluster_.find_host(name))
                list.refuse(fmt::format("{} is a host, and no switch", quote(name)));
            switches_.insert(name);
        }
    }

    void link(const Value& entry) {
        const Amount bandwidth = bandwidth_in(entry, parse_network_bandwidth);
        const std::vector<std::string> switches = read_names(entry.at("switch"));
        const Value list = entry.at("to");
        for (const std::string& name : read_names(list)) {
            const bool is_host = cluster_.find_host(name) || !switches_.contains(name);
            const std::string& from =
                is_host ? host_named(list, name, "host or switch", switches_) : name;
            for (const std::string& to : switches)
                if (to != from)
                    entry.placing_errors([&] { builder_.link({from, to, is_host, bandwidth}); });
        }
    }

    /// `others` are names that would have done too.
    const std::string& host_named(const Value& list, const std::string& name,
                                  std::string_view wanted,
                                  const std::set<std::string>& others) const {
        if (const auto host = list.placing_errors([&] { return cluster_.resolve_host(name); }))
            return cluster_.location(*host).name;
        std::vector<std::string_view> known(others.begin(), others.end());
        for (const LocationId host : cluster_.hosts())
            known.emplace_back(cluster_.location(host).name);
        list.refuse(
            fmt::format("no {} is named {}{}", wanted, quote(name), suggestion(name, known)));
    }

    const Cluster& cluster_;
    ClusterBuilder& builder_;
    std::set<std::string> switches_;
    std::size_t links_ = 0;
};

} // namespace

void read_gpu_links(const Value& entry, Resource& node) {
    const std::optional<Value> list = entry.find("gpu_links");
    if (!list)
        return;
    IdSet present;
    for (const Resource* gpu : all_of_type(node, "gpu"))
        present.add(gpu->id);
    if (std::cmp_greater(present.size(), max_linked_gpus))
        list->refuse(fmt::format("a node with links may have at most {} GPUs", max_linked_gpus));

    node.gpu_links.clear();
    std::int64_t last_switch = 0;
    for (const Value link : list->one_or_more()) {
        link.allow_keys({"between", "bandwidth", "switch"});
        const std::vector<std::int64_t> gpus = gpus_between(link.at("between"), present);
        const Amount bandwidth = bandwidth_in(link, parse_gpu_bandwidth);
        const std::optional<Value> flag = link.find("switch");
        const bool has_switch = flag && flag->boolean();
        last_switch -= has_switch ? 1 : 0;
        for (std::size_t nth = 0; nth < gpus.size(); ++nth)
            if (has_switch)
                node.gpu_links.push_back({last_switch, gpus[nth], bandwidth});
            else
                for (const std::int64_t earlier : std::span(gpus).first(nth))
                    node.gpu_links.push_back({earlier, gpus[nth], bandwidth});
        if (node.gpu_links.size() > max_listed_gpu_links)
            link.refuse(fmt::format("that makes more than {} links", max_listed_gpu_links));
    }
}

bool read_links(const Value& root, std::span<const FeedingPools> feeding, const Cluster& cluster,
                ClusterBuilder& builder) {
    const std::vector<Value> entries = entries_of(root, "links");
    if (entries.empty() && feeding.empty())
        return false;
    LinkReader reader(cluster, builder);
    reader.read_network(entries);
    for (const FeedingPools& pools : feeding)
        reader.read_feeds(pools);
    return true;
}

} // namespace allot
