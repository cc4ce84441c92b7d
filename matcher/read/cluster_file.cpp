#include "matcher/graph/builder.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/gpu_identities.hpp"
#include "matcher/read/hardware.hpp"
#include "matcher/read/listed_links.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace allot {
namespace {

using Handle = ClusterBuilder::Handle;
using Handles = std::vector<Handle>;

/// The keys that list groups, each with the type that it implies.
const std::map<std::string_view, std::string_view> group_keys{
    {"groups", ""}, {"racks", "rack"}, {"rabbits", "rabbit"}};

/// The keys of an entry of `nodes` that do not describe hardware themselves.
constexpr std::string_view host_keys[] = {"hosts", "each",     "type", "properties",
                                          "down",  "hardware", "only"};

bool contains_nodes(const Value& group) {
    return !entries_of(group, "nodes").empty() || std::ranges::any_of(group_keys, [&](auto& key) {
        return std::ranges::any_of(entries_of(group, key.first), contains_nodes);
    });
}

class ClusterFile {
public:
    explicit ClusterFile(const std::string& origin) : origin_(origin), hardware_reader_(origin) {}

    Cluster read(const Value& root) {
        if (const auto version = root.find("version"); version && version->integer() != 1)
            version->refuse("this release of allot reads only version 1");
        root.allow_keys({"version", "name", "hardware", "down", "queues", "properties", "nodes",
                         "racks", "rabbits", "groups", "ssd", "pools", "expires", "gpu_ids",
                         "links"});
        if (!root.find("version"))
            root.refuse("a cluster file must say 'version: 1'");
        if (const std::optional<Value> hardware = root.find("hardware"))
            for (const Value entry : hardware->members())
                name_hardware(entry);
        if (const std::optional<Value> down = root.find("down"))
            for (std::string& name : read_names(*down))
                down_.emplace(std::move(name), false);

        identities_.read(root);

        add_contents(root, {add_root(root)});
        if (!contains_nodes(root))
            root.refuse("the cluster has no 'nodes'");
        Cluster cluster = within(origin_, [&] { return builder_.build(); });
        // These may name a host in any of its ways, which takes a cluster to look up.
        const std::set<std::string> down = down_by_other_names(root, cluster);
        if (read_links(root, feeding_, cluster, builder_) || !down.empty()) {
            builder_.take_down(down);
            cluster = within(origin_, [&] { return builder_.build(); });
        }
        identities_.check_against(cluster);
        return cluster;
    }

private:
    /// Its parts are given to the builder once, with the first host that has them.
    struct Hardware {
        Resource node;
        std::optional<Handle> first_host;
    };

    /// The hosts that `down` lists by a longer or shorter name than their own.
    std::set<std::string> down_by_other_names(const Value& root, const Cluster& cluster) const {
        std::set<std::string> hosts;
        for (const auto& listed : down_) {
            if (listed.second)
                continue;
            const Value down = root.at("down");
            const auto host =
                down.placing_errors([&] { return cluster.resolve_host(listed.first); });
            if (!host)
                down.refuse(fmt::format("no node or group is named {}", quote(listed.first)));
            hosts.insert(cluster.location(*host).name);
        }
        return hosts;
    }

    Handle add_root(const Value& root) {
        Resource cluster{"cluster", 0};
        if (const std::optional<Value> name = root.find("name"))
            cluster.name = trim(name->text());
        read_properties(root, cluster);
        feeding_ = read_pools_that_may_feed(root, cluster);
        return root.placing_errors([&] { return builder_.add(cluster); });
    }

    void name_hardware(const Value& entry) {
        entry.allow_keys({"xml", "synthetic", "cores", "sockets", "numa", "threads", "memory",
                          "gpus", "ssd", "nics", "pools", "devices", "parts", "only", "properties",
                          "gpu_links"});
        Resource& node = named_hardware_[entry.key()].node = hardware_reader_.read(entry);
        read_properties(entry, node);
    }

    Hardware& find_hardware(const Value& name) {
        if (const auto found = named_hardware_.find(name.text()); found != named_hardware_.end())
            return found->second;
        std::vector<std::string_view> known;
        for (const auto& named : named_hardware_)
            known.push_back(named.first);
        name.refuse(fmt::format("no hardware is named {}{}", quote(name.text()),
                                suggestion(name.text(), known)));
    }

    /// An entry is read once, however many groups it describes the inside of.
    void add_contents(const Value& group, const Handles& parents) {
        for (const Value member : group.members()) {
            const auto listing = group_keys.find(member.key());
            if (member.key() == "nodes")
                for (const Value entry : member.one_or_more())
                    add_nodes(entry, parents);
            else if (listing != group_keys.end())
                for (const Value entry : member.one_or_more())
                    add_groups(entry, listing->second, parents);
        }
    }

    void add_groups(const Value& entry, std::string_view type, const Handles& parents) {
        entry.allow_keys({"type", "names", "each", "count", "properties", "down", "nodes", "racks",
                          "rabbits", "groups", "ssd", "pools"});
        Resource group{.type = canonical_type(type.empty() ? entry.at("type").text() : type)};
        if (const std::optional<Value> given = entry.find("type");
            given && canonical_type(given->text()) != group.type)
            given->refuse("groups of another type belong under 'groups'");
        if (is_host_type(group.type))
            entry.refuse("hosts belong under 'nodes'");
        if (entry.find("names") ? entry.find("count") : entry.find("each"))
            entry.refuse("give either 'count', or 'names' and perhaps 'each'");
        read_properties_and_down(entry, group);
        read_pools(entry, group);
        add_contents(entry, entry.find("names") ? add_named(entry, "names", group, parents)
                                                : add_counted(entry, group, parents));
    }

    Handles add_counted(const Value& entry, Resource group, const Handles& parents) {
        const std::optional<Value> count = entry.find("count");
        const std::int64_t each = count ? count->integer(1, limits::list_entries) : 1;
        if (each * parents.size() > limits::list_entries)
            entry.refuse(fmt::format("that makes more than {} groups", limits::list_entries));
        // Groups without nodes are numbered within their parent, so that like parents share a
        // layout.
        const bool across_cluster = contains_nodes(entry);
        Handles added;
        for (const Handle parent : parents)
            for (std::int64_t copy = 0; copy < each; ++copy) {
                group.id = next_ids_[{across_cluster ? 0 : parent, group.type}]++;
                added.push_back(add(entry, parent, group));
            }
        return added;
    }

    void add_nodes(const Value& entry, const Handles& parents) {
        entry.allow_keys({"hosts",  "each",      "type",     "properties", "down",  "hardware",
                          "xml",    "synthetic", "cores",    "sockets",    "numa",  "threads",
                          "memory", "gpus",      "ssd",      "nics",       "pools", "devices",
                          "parts",  "only",      "gpu_links"});
        const std::optional<Value> name = entry.find("hardware");
        for (const Value member : entry.members())
            if (name && std::ranges::count(host_keys, member.key()) == 0)
                member.refuse("cannot go with 'hardware'; put it in the named description");
        Hardware own{name ? Resource{} : hardware_reader_.read(entry)};
        if (name && entry.find("only")) {
            own.node = find_hardware(*name).node;
            read_share(entry, own.node);
        }
        Hardware& hardware = name && !entry.find("only") ? find_hardware(*name) : own;

        Resource node{.type = "node", .properties = hardware.node.properties};
        if (const std::optional<Value> type = entry.find("type"))
            if (node.type = canonical_type(type->text()); !is_host_type(node.type))
                type->refuse("expected 'node' or 'storage_node'");
        read_properties_and_down(entry, node);
        node.name = hardware.node.name;
        node.gpus = hardware.node.gpus;
        for (const Handle host : add_named(entry, "hosts", node, parents))
            add_parts(entry, host, hardware);
    }

    void add_parts(const Value& entry, Handle host, Hardware& hardware) {
        if (hardware.first_host)
            return builder_.share_parts(host, *hardware.first_host);
        hardware.first_host = host;
        builder_.link_gpus(host, hardware.node.gpu_links);
        for (const Resource& part : hardware.node.contents)
            entry.placing_errors([&] { builder_.add(host, part); });
    }

    /// Adds a copy of `model` for each of the names under `key`.
    Handles add_named(const Value& entry, std::string_view key, Resource model,
                      const Handles& parents) {
        std::vector<std::string> names = read_names(entry.at(key));
        const std::size_t share = names_per_parent(entry, names.size(), parents.size(), "groups");
        const Resource described = model;
        Handles added;
        for (std::string& name : names) {
            if (is_host_type(model.type))
                model.gpus = identities_.of_host(name, described);
            model.id = trailing_number(name);
            model.name = std::move(name);
            added.push_back(add(entry, parents[added.size() / share], model));
        }
        return added;
    }

    Handle add(const Value& entry, Handle parent, Resource& resource) {
        const bool was_down = resource.down;
        if (const auto listed = down_.find(resource.full_name()); listed != down_.end())
            resource.down = listed->second = true;
        const Handle added = entry.placing_errors([&] { return builder_.add(parent, resource); });
        resource.down = was_down;
        return added;
    }

    const std::string& origin_;
    HardwareReader hardware_reader_;
    GpuIdentities identities_;
    ClusterBuilder builder_;
    std::vector<FeedingPools> feeding_;
    std::map<std::string_view, Hardware> named_hardware_;
    std::map<std::string, bool> down_; ///< true once the name has been met
    std::map<std::pair<Handle, std::string>, std::int64_t> next_ids_;
};

} // namespace

Description read_cluster_file(const Value& root, const std::string& origin) {
    Description description{ClusterFile(origin).read(root)};
    if (const std::optional<Value> expires = root.find("expires"); expires && expires->number() > 0)
        description.expiration = expires->number();
    return description;
}

} // namespace allot
