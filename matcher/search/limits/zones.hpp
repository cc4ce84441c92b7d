#pragma once

#include "matcher/state/cluster_index.hpp"

#include <vector>

namespace allot::matching {

/// The vertices that a jobspec's `within`, `spread` or `near` speaks of. A *zone* is a vertex of
/// the named type that has none of that type inside: a rack, a leaf switch, a NUMA domain.
///
/// A host is *stray* if it is no zone, lies in none and has none inside. On a host with zones
/// inside, a part is stray if it lies outside them although its type is found in zones.
class Zones {
public:
    Zones(const ClusterIndex& cluster_index, TypeId type);

    TypeId type() const { return type_; }
    bool is_zone(KindId kind) const;
    /// The zone that the location is or lies in; else no_location.
    LocationId around(LocationId location) const { return around_[location]; }
    bool is_stray(LocationId location) const { return is_stray_[location]; }
    /// Bitmaps of a location's parts; null if there are none.
    const bits::Word* parts(LocationId location) const { return mask(location, parts_); }
    const bits::Word* stray_parts(LocationId location) const { return mask(location, strays_); }

    /// How many locations are zones.
    Amount locations() const { return locations_; }
    bool has_parts() const { return has_parts_; }
    bool has_stray_hosts() const { return has_stray_hosts_; }
    /// The most of a type that a zone which is a part has inside.
    Amount most_in_part(TypeId type) const { return most_in_part_[type]; }

private:
    using Masks = std::vector<std::vector<bits::Word>>; ///< by kind

    const bits::Word* mask(LocationId location, const Masks& masks) const {
        const std::vector<bits::Word>& mask =
            masks[cluster_index_.cluster().location(location).kind];
        return mask.empty() ? nullptr : mask.data();
    }
    void survey_parts(KindId kind);
    void measure(const LayoutTables& tables, PartId zone);

    const ClusterIndex& cluster_index_;
    TypeId type_;
    std::vector<LocationId> around_;
    std::vector<bool> is_stray_;
    Masks parts_, strays_;
    std::vector<Amount> most_in_part_;
    Amount locations_ = 0;
    bool has_parts_ = false;
    bool has_stray_hosts_ = false;
};

} // namespace allot::matching
