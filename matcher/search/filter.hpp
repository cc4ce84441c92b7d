#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/jobspec/constraint.hpp"

#include <span>
#include <vector>

namespace allot::matching {

/// As has_property, but equal sizes match however they are spelled: "memory=40G", "memory=40GiB".
bool passes(const Properties& properties, std::string_view wanted);

/// A constraint and a set of ids, resolved against one cluster. Both must outlive it.
///
/// Locations of one kind pass or fail together, except for the few that the filter names. That is
/// what lets a search go on treating the others as classes.
class Filter {
public:
    /// `ids` are those of vertices of `type`; if there are none, `type` does not matter.
    Filter(const Cluster& cluster, const Constraint& constraint, const IdSet& ids, TypeId type);

    bool passes(Vertex vertex) const;
    /// Sorted.
    std::span<const LocationId> named() const { return named_; }

private:
    struct Test {
        const Constraint* source;
        std::vector<Test> operands;
        std::vector<LocationId> locations; ///< sorted
    };

    Test resolve(const Constraint& constraint);
    bool holds(const Test& test, Vertex vertex) const;

    const Cluster* cluster_;
    const IdSet* ids_;
    std::vector<LocationId> named_;
    Test test_;
};

} // namespace allot::matching
