#pragma once

#include "matcher/graph/feeds.hpp"
#include "plugin/holding/holding.hpp"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace allot::plugin {

/// A match by the names of its resources, which outlive a restart and a change to the cluster.
struct SavedMatch {
    MatchKey key = 0;
    MatchKey parent = 0; ///< 0 at the top level
    MatchKey grant = 0;
    std::uint32_t request = 0;
    Use use = Use::shared;
    std::string label;
    /// A host's name, so that it may move to another rack; any other location's path; "/" for the
    /// root.
    std::string location;
    std::int64_t position = 0;      ///< of a host, in the node list
    std::vector<std::string> parts; ///< paths from the location, which itself is ""
    /// Whether each last name in those paths meant just one thing, and so may be looked for
    /// elsewhere if the path is gone.
    bool may_move = false;
    std::string type; ///< of what is drawn from
    Amount amount = 0;
    Time lent_until = 0;

    bool is_on_host() const { return !location.starts_with('/'); }
    bool operator==(const SavedMatch&) const = default;
};

/// In the order of their keys.
using SavedMatches = std::vector<SavedMatch>;

/// Turns one cluster's vertices into names and back. It builds its tables as they are needed.
class ResourceNames {
public:
    explicit ResourceNames(std::shared_ptr<const Cluster> cluster) : cluster_(std::move(cluster)) {}

    const Cluster& cluster() const { return *cluster_; }
    SavedMatches name(const Holding& holding);

    /// A host may have changed between its long and short name, and the root may have any name.
    std::optional<LocationId> find_host(const std::string& name) const;
    std::optional<LocationId> find_location(const SavedMatch& match);
    /// `path` is one of the match's parts.
    std::optional<PartId> find_part(LocationId location, const SavedMatch& match,
                                    const std::string& path);
    /// Null unless the pools of this type feed hosts.
    const FeedsOfType* find_feeds(const std::string& type);

private:
    /// Names that begin with '/' are paths. A last name that several share has no value.
    template <class Id>
    struct Table {
        std::vector<std::string> paths;
        std::unordered_map<std::string, std::optional<Id>> ids;

        void add(Id id, std::string path);
        bool has_own_name(Id id) const;
        std::optional<Id> find(const std::string& path, bool may_move) const;
    };

    /// The hosts of `all` must be sorted.
    SavedMatch name(const OwnedMatch& match, const HoldingBuilder& all);
    const Table<PartId>& parts_of(LocationId location);
    const Table<LocationId>& groups();

    std::shared_ptr<const Cluster> cluster_;
    std::map<LayoutId, Table<PartId>> parts_;
    Table<LocationId> groups_; ///< by their paths from the root, without the root's own name
    std::optional<std::vector<FeedsOfType>> feeds_;
};

/// "n3, n4/socket1/core9, n5/memory0 (175 GiB) and 12 more"
std::string describe(const Cluster& cluster, const SavedMatches& matches);

} // namespace allot::plugin
