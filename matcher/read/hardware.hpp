#pragma once

#include "matcher/graph/resource.hpp"
#include "matcher/read/share.hpp"
#include "matcher/text/document.hpp"

#include <map>

// What a cluster file puts into a node or a group, other than further nodes and groups.

namespace allot {

/// The entries of a list that may be absent, or have its only entry in its place.
std::vector<Value> entries_of(const Value& owner, std::string_view key);

/// The names in one host list or several.
std::vector<std::string> read_names(const Value& lists);

/// How many of an entry's `names` go to each of its `parents`, which `noun` is the word for.
std::size_t names_per_parent(const Value& entry, std::size_t names, std::size_t parents,
                             std::string_view noun);

/// Applies an entry's `properties`, which replace any of the same name.
void read_properties(const Value& entry, Resource& resource);

/// Applies an entry's `properties` and `down`.
void read_properties_and_down(const Value& entry, Resource& resource);

/// Adds an entry's `ssd` and `pools`.
void read_pools(const Value& entry, Resource& owner);

/// An entry of `pools` that has `feeds`, and the pools that it has made.
struct FeedingPools {
    Value entry;
    std::vector<std::string> names;
};

/// As read_pools(), for the top level.
std::vector<FeedingPools> read_pools_that_may_feed(const Value& entry, Resource& owner);

/// Applies an entry's `only`.
void read_share(const Value& entry, Resource& node);

class HardwareReader {
public:
    /// Files are found from the folder of `origin`.
    explicit HardwareReader(std::string origin) : origin_(std::move(origin)) {}

    /// A node with the hardware that `entry` describes, named only if it is from XML that names its
    /// host. Other keys are the caller's.
    Resource read(const Value& entry);

private:
    Resource read_processors(const Value& entry);
    const Resource& read_xml(const Value& xml);

    std::string origin_;
    std::map<std::string_view, Resource> parsed_xml_;
};

} // namespace allot
