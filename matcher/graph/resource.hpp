#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot {

/// A vertex as a reader describes it.
struct Resource {
    std::string type;
    std::int64_t id = -1;
    std::string name;       ///< if empty, the type followed by the id
    std::int64_t rank = -1; ///< of a host; without one it gets the lowest that is free
    Properties properties;  ///< in any order
    std::string unit;       ///< makes it a pool
    Amount size = 0;        ///< of a pool; in bytes, if `unit` is a unit of bytes
    bool down = false;
    IdSet cpuset;
    std::vector<Resource> contents;
    std::vector<GpuIdentity> gpus; ///< of a host
    /// Of a host. Those of a GPU that it lacks are dropped.
    std::vector<GpuLink> gpu_links;

    /// The reference lasts until the next is added.
    Resource& add(Resource child) { return contents.emplace_back(std::move(child)); }
    std::string full_name() const;

    bool operator==(const Resource&) const = default;
};

/// `root` and all in it, in preorder.
std::vector<Resource*> all_in(Resource& root);
std::vector<Resource*> all_of_type(Resource& root, std::string_view type);

inline bool is_host_type(std::string_view type) {
    return type == "node" || type == "storage_node";
}

inline Resource byte_pool(std::string type, Amount bytes) {
    return {.type = std::move(type), .unit = "GiB", .size = bytes};
}

inline Resource bandwidth_pool(Amount megabits_per_second) {
    return {.type = "bandwidth", .unit = "Mb/s", .size = megabits_per_second};
}

/// A maker's name for something, as one word that a constraint can name: "Xeon-Gold-6140".
std::string as_word(std::string_view text);

/// The number that ends a name, or -1.
std::int64_t trailing_number(std::string_view name);

/// Adds each of `defaults` whose name is not yet in `properties`, and sorts them.
void add_defaults(Properties& properties, const Properties& defaults);

/// "memory=40GiB": exact, and one word that a constraint can compare.
std::string memory_property(Amount bytes);

/// What a host's parts say about it: "cores=36", "memory=256GiB", "gpu_vendor=amd" and so on.
Properties hardware_properties(const Layout& layout, std::span<const Type> types);

} // namespace allot
