#include "tools/cli/show/link_panels.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/show/gpu_bundles.hpp"
#include "tools/cli/show/group_by.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace allot::cli {
namespace {

constexpr std::size_t most_link_rows = 12;
constexpr std::size_t most_gpu_link_panels = 4;
/// So few like rows say more one by one.
constexpr std::size_t most_unfolded_rows = 4;

using Names = std::vector<std::string>;

class LinkComposer {
public:
    LinkComposer(const std::vector<LocationId>& hosts, bool all, Picture& picture)
        : cluster_(*picture.cluster), hosts_(hosts), all_(all), picture_(picture) {}

    void add_gpu_links() {
        std::vector<LocationId> linked = hosts_;
        std::erase_if(linked,
                      [&](auto host) { return cluster_.layout_of(host).gpu_links.empty(); });
        std::vector<std::vector<LocationId>> kinds = group_by(
            linked, [&](LocationId host) { return std::tie(cluster_.layout_of(host).gpu_links); });
        cut(kinds, most_gpu_link_panels);
        for (const std::vector<LocationId>& kind : kinds) {
            Panel panel{Panel::Subject::links, "GPU links", "in " + fold_hostlist(names_of(kind))};
            panel.columns = {"", ""};
            const std::vector<GpuBundle> bundles = gpu_bundles_of(cluster_.layout_of(kind[0]));
            for (const std::vector<GpuBundle>& alike : group_by(bundles, [](const GpuBundle& one) {
                     return std::pair{one.strength(), one.to_switch};
                 }))
                panel.rows.push_back(row_of(alike));
            add(std::move(panel));
        }
    }

    void add_network() {
        std::vector<NetworkLink> links = all_network_links(cluster_);
        if (hosts_.size() < cluster_.hosts().size())
            links = links_above(names_of(hosts_), links);
        picture_.network = bundles_of(links);

        std::set<std::string_view> switches;
        for (const NetworkLink& link : links)
            switches.insert({link.to, link.is_from_host ? link.to : link.from});
        Panel panel{Panel::Subject::links, "network",
                    fmt::format("{}, {}", counted(std::ssize(switches), "switch"),
                                counted(std::ssize(links), "link"))};
        panel.columns = {"", "", "", ""};
        for (const std::vector<LinkBundle>& alike :
             folded(picture_.network, [](const LinkBundle& one) {
                 return std::tuple{stem_of(one.switches[0]), one.switches.size(),
                                   stem_of(one.to[0]), one.to.size(), one.bandwidth};
             }))
            panel.rows.push_back(row_of(alike));
        add(std::move(panel));
    }

    void add_feeds(const LocationState& root) {
        const Names names = names_of(hosts_);
        const std::set<std::string_view> shown(names.begin(), names.end());
        std::map<std::string_view, PartId> pools;
        for (PartId part = 1; part < root.parts().size(); part = root.parts()[part].end)
            pools.emplace(root.parts()[part].name, part);
        for (const Feed& feed : cluster_.links().feeds)
            if (const auto pool = pools.find(feed.pool);
                pool != pools.end() &&
                std::ranges::any_of(feed.hosts, [&](auto& host) { return shown.contains(host); }))
                root.measure(pool->second, picture_.feeds.emplace_back(FeedUse{feed}).gauge);

        Panel panel{Panel::Subject::links, "feeds", counted(std::ssize(picture_.feeds), "pool")};
        panel.columns = {"", "", "", ""};
        for (const std::vector<FeedUse>& alike : folded(picture_.feeds, [](const FeedUse& one) {
                 return std::tuple{one.gauge.type, one.gauge.shares, one.feed.hosts.size()};
             }))
            panel.rows.push_back(row_of(alike));
        add(std::move(panel));
    }

    bool is_cut() const { return is_cut_; }

private:
    static Row row_of(const std::vector<GpuBundle>& alike) {
        Field sets;
        for (const GpuBundle& bundle : alike)
            sets.names.push_back(bundle.names());
        std::string how = alike.size() > 1 ? "within each of" : "between any two of";
        if (const std::optional<std::int64_t> number = alike[0].to_switch)
            how = fmt::format("to switch {} from each of", *number);
        return {alike[0].strength(), {Field{.text = how}, std::move(sets)}};
    }

    static Row row_of(const std::vector<LinkBundle>& alike) {
        Names switches;
        Names to;
        for (const LinkBundle& bundle : alike) {
            switches.insert(switches.end(), bundle.switches.begin(), bundle.switches.end());
            to.insert(to.end(), bundle.to.begin(), bundle.to.end());
        }
        const Amount bandwidth = alike[0].bandwidth;
        return {
            fold_hostlist(switches),
            {Field{.text = "to"}, Field{.names = {fold_hostlist(to)}},
             Field{.text = bandwidth > 0 ? format_bandwidth(bandwidth) : ""},
             Field{.text = division(alike.size(), alike[0].switches.size(), alike[0].to.size())}}};
    }

    static Row row_of(const std::vector<FeedUse>& alike) {
        Names pools;
        Names hosts;
        for (const FeedUse& use : alike) {
            pools.push_back(use.feed.pool);
            hosts.insert(hosts.end(), use.feed.hosts.begin(), use.feed.hosts.end());
        }
        return {fold_hostlist(pools),
                {Field{.text = "to"}, Field{.names = {fold_hostlist(hosts)}},
                 Field{.gauge = alike[0].gauge},
                 Field{.text = division(alike.size(), 1, alike[0].feed.hosts.size())}}};
    }

    /// How the names of a row that stands for several pair up, in their order.
    static std::string division(std::size_t rows, std::size_t left, std::size_t right) {
        if (rows == 1)
            return "";
        return left == 1 ? fmt::format("{} each", right)
                         : fmt::format("{} for each {}", right, left);
    }

    Names names_of(const std::vector<LocationId>& hosts) const {
        Names names;
        for (const LocationId host : hosts)
            names.push_back(cluster_.location(host).name);
        return names;
    }

    template <typename Item, typename KeyOf>
    std::vector<std::vector<Item>> folded(const std::vector<Item>& items, KeyOf key_of) const {
        std::vector<std::vector<Item>> rows;
        for (std::vector<Item>& alike : group_by(items, key_of))
            if (!all_ && alike.size() > most_unfolded_rows)
                rows.push_back(std::move(alike));
            else
                for (Item& item : alike)
                    rows.push_back({std::move(item)});
        return rows;
    }

    template <typename Item>
    void cut(std::vector<Item>& items, std::size_t most) {
        if (all_ || items.size() <= most)
            return;
        items.resize(most);
        is_cut_ = true;
    }

    void add(Panel panel) {
        cut(panel.rows, most_link_rows);
        if (!panel.rows.empty())
            picture_.panels.push_back(std::move(panel));
    }

    const Cluster& cluster_;
    const std::vector<LocationId>& hosts_;
    bool all_;
    bool is_cut_ = false;
    Picture& picture_;
};

} // namespace

void add_links(const std::vector<LocationId>& hosts, const LocationState& root, bool all,
               Picture& picture) {
    LinkComposer composer(hosts, all, picture);
    composer.add_gpu_links();
    if (picture.cluster->has_switches())
        composer.add_network();
    if (!picture.cluster->links().feeds.empty())
        composer.add_feeds(root);
    if (composer.is_cut())
        picture.footnote += "Some links left out. ";
}

} // namespace allot::cli
