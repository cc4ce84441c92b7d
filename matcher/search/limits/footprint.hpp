#pragma once

#include "matcher/search/limits/zones.hpp"
#include "matcher/search/outcome.hpp"
#include "matcher/search/partial_placement.hpp"

#include <array>
#include <map>
#include <vector>

namespace allot::matching {

/// The things that can be limited for a job as a whole. Each is a count of the vertices of some
/// sort that the job *touches*: those that it uses, those around them, and all inside the ones
/// that it holds whole.
namespace measure {
enum Id : std::uint8_t {
    nodes, ///< hosts, except SizeLimit::own_hosts
    cores,
    gpus,
    hosts,
    within,   ///< zones; whatever is stray counts twice, so that it never fits the limit of 1
    near,     ///< zones and stray hosts
    crowding, ///< hosts that are stray, or not the job's first in their `spread` zone
    count,
};
inline constexpr std::array all{nodes, cores, gpus, hosts, within, near, crowding};
} // namespace measure

using Footprint = std::array<Amount, measure::count>;

inline constexpr Footprint no_limit{plenty, plenty, plenty, plenty, plenty, plenty, plenty};

/// Knows the limits on a job's footprint, and counts that of the partial placement. It catches up
/// only when asked, so a job with no limits pays nothing.
class FootprintCounter {
public:
    FootprintCounter(const ClusterIndex& cluster_index, const Plan& plan, PartialPlacement& partial,
                     Work& work)
        : cluster_index_(cluster_index), plan_(plan), partial_(partial), work_(work) {}

    /// Call whenever the plan has been compiled. The cluster must have the types of `within` and
    /// `spread`, and `most` must outlive the search. `near` has no limit at first.
    void start(const SizeLimit& most, Amount most_hosts);
    const Footprint& limit() const { return limit_; }
    void set_limit(const Footprint& limit);
    bool is_limited() const { return is_limited_; }
    /// Of `within`, `near` or `crowding`; null if the jobspec names none.
    const Zones* zones(measure::Id id) const { return zones_[id]; }
    std::span<const LocationId> own_hosts() const { return own_hosts_; }

    /// Only the measures that have a limit, and `near`, are counted.
    const Footprint& now();
    bool is_within(const Footprint& ceiling);

    /// Whether it is a host that `spread` rules out, as the partial placement stands.
    bool would_crowd(LocationId location) {
        return limit_[measure::crowding] == 0 && is_crowded(location);
    }
    /// The first location after this one that may be worth trying next.
    LocationId next_uncrowded(LocationId location) {
        return limit_[measure::crowding] == 0 ? after_zone_if_taken(location) : location + 1;
    }

    // The rest serves the exact search.

    /// Whether the measure has a limit, and depends on where the job is placed.
    bool varies(measure::Id id) const { return varies_[id]; }
    /// Whether touching the vertex would add to a measure that varies, or it is a `spread` zone.
    bool counts(Vertex vertex) { return is_limited_ && adds_anything(vertex); }
    bool is_spread_zone(Vertex vertex) const;
    /// How many more hosts `spread` allows below the vertex.
    Amount hosts_allowed_below(Vertex vertex);
    /// What touching would add: the vertex alone; with all around it; with all inside it.
    Footprint cost_of(Vertex vertex);
    Footprint cost_of_entering(Vertex vertex);
    Footprint cost_of_subtree(Vertex vertex);
    /// Appends all that these costs depend on for a host, besides its kind.
    void identify(LocationId location, std::vector<Amount>& key);

private:
    /// The words of a touched location's record.
    enum : std::size_t { has_host_at, touched_at };
    struct Checkpoint {
        std::size_t matches, edits;
        Footprint footprint;
    };
    struct Edit {
        std::size_t at;
        bits::Word before;
    };

    const Zones* zones_named(const std::string& type);
    bool depends_on_placement(TypeId type) const;
    void forget();
    void catch_up();
    void touch(const Match& match, bool whole);
    void touch_location(LocationId location);
    void touch_parts(LocationId location, PartId begin, PartId end);
    void set_bits(std::size_t at, bits::Word bits);
    std::size_t record_of(LocationId location);
    const bits::Word* touched(LocationId location) const;
    void add_own_cost(LocationId location, Footprint& cost) const;
    void add_cost(LocationId location, PartId begin, PartId end, Footprint& cost) const;
    bool has_host(LocationId zone) const;
    bool is_crowded(LocationId location);
    LocationId after_zone_if_taken(LocationId location);
    bool adds_anything(Vertex vertex);

    const ClusterIndex& cluster_index_;
    const Plan& plan_;
    PartialPlacement& partial_;
    Work& work_;

    Footprint limit_ = no_limit;
    bool is_limited_ = false;
    bool counts_parts_ = false;
    std::array<bool, measure::count> varies_{};
    std::array<const Zones*, measure::count> zones_{};
    std::span<const LocationId> own_hosts_;
    std::map<TypeId, Zones> zones_by_type_; ///< kept from one search to the next

    Footprint footprint_{};
    std::vector<bits::Word> words_;      ///< begins with the zeros of every untouched location
    std::vector<std::size_t> record_at_; ///< by location
    std::size_t zeros_ = 0;
    std::vector<LocationId> recorded_;
    std::vector<Edit> edits_;
    std::vector<Checkpoint> checkpoints_;
};

} // namespace allot::matching
