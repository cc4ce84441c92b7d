#include "matcher/graph/switch_links.hpp"

#include <algorithm>
#include <set>

namespace allot {
namespace {

std::vector<NetworkLink> implied_links_by_name(const Cluster& cluster) {
    std::vector<NetworkLink> links;
    std::set<std::string_view> taken;
    std::map<LocationId, std::string> switches;
    for (const auto& [id, above] : implied_links(cluster)) {
        const bool is_host = cluster.is_host(id);
        const std::string& name = cluster.location(id).name;
        if (!is_host)
            switches[id] = taken.insert(name).second ? name : cluster.path({id});
        if (above != no_location)
            links.push_back({is_host ? name : switches[id], switches.at(above), is_host});
    }
    return links;
}

} // namespace

std::vector<std::pair<LocationId, LocationId>> implied_links(const Cluster& cluster) {
    const std::optional<TypeId> type = cluster.find_type("switch");
    std::vector<std::pair<LocationId, LocationId>> links;
    std::vector<LocationId> around; // the switches that it lies in
    for (LocationId id = 0; type && id < cluster.locations().size(); ++id) {
        const bool is_switch = cluster.part({id, 0}).type == *type;
        if (!is_switch && !cluster.is_host(id))
            continue;
        while (!around.empty() && cluster.location(around.back()).end <= id)
            around.pop_back();
        links.emplace_back(id, around.empty() ? no_location : around.back());
        if (is_switch)
            around.push_back(id);
    }
    return links;
}

std::vector<NetworkLink> all_network_links(const Cluster& cluster) {
    const std::vector<NetworkLink> implied = implied_links_by_name(cluster);
    std::vector<NetworkLink> links;
    std::map<std::tuple<bool, std::string_view, std::string_view>, std::size_t> by_ends;
    std::vector<std::pair<std::int64_t, std::size_t>> order;
    for (const std::vector<NetworkLink>* list : {&implied, &cluster.links().network})
        for (const NetworkLink& link : *list) {
            const auto host = link.is_from_host ? cluster.find_host(link.from) : std::nullopt;
            if (link.is_from_host && !host)
                continue;
            const bool is_turned = !host && link.to < link.from;
            const auto [known, is_new] =
                by_ends.try_emplace({link.is_from_host, is_turned ? link.to : link.from,
                                     is_turned ? link.from : link.to},
                                    links.size());
            if (is_new) {
                order.emplace_back(host ? cluster.location(*host).rank
                                        : std::numeric_limits<std::int64_t>::max(),
                                   links.size());
                links.push_back(link);
            }
            Amount& bandwidth = links[known->second].bandwidth;
            bandwidth = std::max(bandwidth, link.bandwidth);
        }
    std::ranges::sort(order);
    std::vector<NetworkLink> sorted;
    sorted.reserve(links.size());
    for (const auto& [rank, at] : order)
        sorted.push_back(std::move(links[at]));
    return sorted;
}

std::vector<NetworkLink> links_above(std::span<const std::string> hosts,
                                     std::span<const NetworkLink> links) {
    using End = std::pair<bool, std::string_view>; // whether it is a host, and its name
    std::multimap<End, std::string_view> above;
    for (const NetworkLink& link : links)
        above.emplace(End{link.is_from_host, link.from}, link.to);

    std::set<End> reached;
    std::vector<End> open;
    open.reserve(hosts.size());
    for (const std::string& host : hosts)
        open.emplace_back(true, host);
    while (!open.empty()) {
        const End next = open.back();
        open.pop_back();
        if (reached.insert(next).second)
            for (auto [at, end] = above.equal_range(next); at != end; ++at)
                open.emplace_back(false, at->second);
    }
    std::vector<NetworkLink> kept;
    std::ranges::copy_if(links, std::back_inserter(kept), [&](const NetworkLink& link) {
        return reached.contains({link.is_from_host, link.from});
    });
    return kept;
}

std::vector<LinkBundle> bundles_of(std::span<const NetworkLink> links) {
    std::vector<LinkBundle> singles;
    std::map<std::tuple<std::string_view, bool, Amount>, std::size_t> by_switch;
    for (const NetworkLink& link : links) {
        const auto [known, is_new] =
            by_switch.try_emplace({link.to, link.is_from_host, link.bandwidth}, singles.size());
        if (is_new)
            singles.push_back({{link.to}, {}, link.is_from_host, link.bandwidth});
        singles[known->second].to.push_back(link.from);
    }
    std::vector<LinkBundle> bundles;
    std::map<std::tuple<const std::vector<std::string>&, bool, Amount>, std::size_t> by_far_ends;
    for (const LinkBundle& single : singles) {
        const auto [known, is_new] = by_far_ends.try_emplace(
            {single.to, single.is_to_hosts, single.bandwidth}, bundles.size());
        if (is_new)
            bundles.push_back(single);
        else
            bundles[known->second].switches.push_back(single.switches.front());
    }
    return bundles;
}

} // namespace allot
