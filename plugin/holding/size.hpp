#pragma once

#include "matcher/state/placement.hpp"

#include <span>
#include <string>
#include <vector>

namespace allot::plugin {

/// What limits count. A node, core or GPU counts if any of it is held.
struct Size {
    std::int64_t nodes = 0;
    std::int64_t cores = 0;
    std::int64_t gpus = 0;

    Size operator+(const Size& more) const {
        return {nodes + more.nodes, cores + more.cores, gpus + more.gpus};
    }
    Size operator-(const Size& less) const {
        return {nodes - less.nodes, cores - less.cores, gpus - less.gpus};
    }
    bool operator==(const Size&) const = default;

    /// "2 nodes, 72 cores, 8 GPUs"
    std::string text() const;
};

/// By location, then by part.
void sort_holds(std::vector<Hold>& holds);
std::vector<Hold> sorted_holds(const Cluster& cluster, const Placement& placement);

/// `holds` must be sorted.
Size size_of(const Cluster& cluster, std::span<const Hold> holds);

/// Those of the sorted `holds` that are on `location`.
std::span<const Hold> holds_on(std::span<const Hold> holds, LocationId location);

/// Whether one of `holds` could keep one of `sorted` from being taken.
bool compete(std::span<const Hold> holds, std::span<const Hold> sorted);

} // namespace allot::plugin
