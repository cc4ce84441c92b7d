#pragma once

#include "matcher/graph/links.hpp"
#include "matcher/text/idset.hpp"
#include "matcher/text/units.hpp"

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

// The containment tree, folded so that like hardware is described once.
//
// A *location* is a vertex with a record of its own: the root, a host, or a vertex that contains a
// host. Every other vertex is a *part* of the nearest location above it: a node's cores, a rack's
// storage. Like locations share one *layout* of parts. Locations and parts are both in preorder, so
// a subtree is a range.

namespace allot {

using TypeId = std::uint32_t;
using PartId = std::uint32_t;
using LocationId = std::uint32_t;
using KindId = std::uint32_t;
using LayoutId = std::uint32_t;

inline constexpr LocationId no_location = std::numeric_limits<LocationId>::max();
/// A set of types is one machine word.
inline constexpr std::size_t max_types = 64;
/// Stands for a well-known type that a cluster lacks.
inline constexpr TypeId no_type = max_types;

/// Sorted, each "name" or "name=value".
using Properties = std::vector<std::string>;

/// "name=value" must be there as written; "name" is there with any value or none.
bool has_property(const Properties& properties, std::string_view wanted);
std::optional<std::string_view> property_value(const Properties& properties, std::string_view name);

/// Either all vertices of a type are pools or none is. A pool contains nothing.
struct Type {
    std::string name;
    std::string unit;     ///< of a pool: "GiB", "Mb/s"; empty for any other type
    Amount unit_size = 1; ///< the Amount in one `unit`: its bytes, or 1 if it is no unit of bytes

    bool is_pool() const { return !unit.empty(); }
    /// "4", "2 TiB", "300 W"
    std::string measure(Amount amount) const;
};

/// The types that mean something to the rules, the policy or the answers.
struct KnownTypes {
    TypeId node, socket, numa, core, hwthread, gpu, memory, ssd, nic;
};

struct Part {
    TypeId type = 0;
    PartId parent = 0;
    PartId end = 0; ///< one past its last descendant
    std::string name;
    std::int64_t id = -1; ///< hwloc's logical index on its node; for a GPU, its runtime's number
    Properties properties;
    Amount size = 0;   ///< of a pool
    bool down = false; ///< also set on everything inside a part that is down
    IdSet cpuset;      ///< of a core or hardware thread: its CPUs by OS number

    auto operator<=>(const Part&) const = default;
};

struct Layout {
    /// parts[0] stands for the location itself, and has only its type and end.
    std::vector<Part> parts;
    /// Sorted, each with its lower end first, and only between GPUs that are among the parts.
    std::vector<GpuLink> gpu_links;

    auto operator<=>(const Layout&) const = default;
};

/// Locations of one kind differ in nothing but name, number and how many of each kind they contain.
struct Kind {
    LayoutId layout = 0;
    Properties properties;
    bool host = false;            ///< a `node` or `storage_node`; a host contains no locations
    bool down = false;            ///< also set on every location inside one that is down
    std::vector<KindId> children; ///< kinds of the locations directly inside: sorted, distinct, and
                                  ///< all lower than this kind's own id
    bool absent = false; ///< a host that has left: it keeps its id and is down, but has no name to
                         ///< be found by, and is not among hosts()
    bool joined = false; ///< a host that was added to the cluster after it was built

    auto operator<=>(const Kind&) const = default;
};

/// What tells one GPU from the others of its model. It is kept with the host, and not among the
/// part's properties, so that hosts with like hardware still share a layout.
struct GpuIdentity {
    std::int64_t gpu = 0; ///< the part's id
    std::string uuid;     ///< as its vendor's visibility variable takes it; empty if unknown
    std::string bus_id;   ///< "0000:3b:00.0"; empty if unknown

    auto operator<=>(const GpuIdentity&) const = default;
};

struct Location {
    KindId kind = 0;
    LocationId parent = no_location;
    LocationId end = 0; ///< one past its last descendant
    std::string name;
    std::int64_t id = -1;
    std::int64_t rank = -1;        ///< of a host; unique
    std::vector<GpuIdentity> gpus; ///< of a host, where known; in order of id
};

struct Vertex {
    LocationId location = 0;
    PartId part = 0;
    auto operator<=>(const Vertex&) const = default;
};

/// Never changes once built. Location 0 is the root. Host names are unique, and so are paths.
class Cluster {
public:
    /// Throws InputError if two hosts share a name or a rank.
    Cluster(std::vector<Type> types, std::vector<Layout> layouts, std::vector<Kind> kinds,
            std::vector<Location> locations, Links links);

    const std::vector<Type>& types() const { return types_; }
    const KnownTypes& known() const { return known_; }
    const std::vector<Layout>& layouts() const { return layouts_; }
    const std::vector<Kind>& kinds() const { return kinds_; }
    const std::vector<Location>& locations() const { return locations_; }
    const Links& links() const { return links_; }
    /// Whether it has switches, as groups or as the ends of links.
    bool has_switches() const { return !links_.network.empty() || find_type("switch"); }
    /// In order of rank.
    const std::vector<LocationId>& hosts() const { return hosts_; }

    const Location& location(LocationId id) const { return locations_[id]; }
    const Kind& kind_of(LocationId id) const { return kinds_[locations_[id].kind]; }
    bool is_host(LocationId id) const { return kind_of(id).host; }
    const Layout& layout_of(LocationId id) const { return layouts_[kind_of(id).layout]; }
    const Part& part(Vertex vertex) const { return layout_of(vertex.location).parts[vertex.part]; }

    // For part 0 these three answer for the location.
    const std::string& name(Vertex vertex) const;
    const Properties& properties(Vertex vertex) const;
    bool is_down(Vertex vertex) const;
    /// Null if nothing is known of the host's GPU with that id.
    const GpuIdentity* gpu_identity(LocationId host, std::int64_t gpu) const;

    /// Whether it is one of `regions`, or inside one. They are sorted, and none is inside another.
    bool lies_in(LocationId location, std::span<const LocationId> regions) const;

    /// "n[0-3]", in the order given.
    std::string hostlist_of(std::span<const LocationId> locations) const;
    /// "/c0/rack0/n0/socket0/core0"
    std::string path(Vertex vertex) const;
    std::optional<Vertex> find_path(std::string_view path) const;
    std::optional<TypeId> find_type(std::string_view name) const;
    /// Any location of exactly that name, hosts first. Takes constant time.
    std::optional<LocationId> find_location(std::string_view name) const;
    std::optional<LocationId> find_host(std::string_view name) const;

    /// For a name that a user or another program gave: the host of exactly that name, or else the
    /// one for which same_host() holds. Throws InputError, which names two, if there are several.
    std::optional<LocationId> resolve_host(std::string_view name) const;
    /// As resolve_host, but a rack or other location of exactly that name is found too.
    std::optional<LocationId> resolve_location(std::string_view name) const;

private:
    struct NameHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::optional<Vertex> find_child(Vertex parent, std::string_view name) const;

    std::vector<Type> types_;
    KnownTypes known_{};
    std::vector<Layout> layouts_;
    std::vector<Kind> kinds_;
    std::vector<Location> locations_;
    Links links_;
    std::vector<LocationId> hosts_;
    std::unordered_map<std::string, LocationId, NameHash, std::equal_to<>> locations_by_name_;
    /// By canonical name, the hosts whose names have a domain or are not canonical.
    std::multimap<std::string, LocationId, std::less<>> hosts_by_canonical_name_;
};

} // namespace allot
