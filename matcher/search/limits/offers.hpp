#pragma once

#include "matcher/search/search.hpp"

#include <optional>
#include <span>
#include <vector>

namespace allot::matching {

/// How much of a job each host, or each zone, could take, going by the counters of its class.
/// That bounds how few of them the job can do with, and says which to try.
class Offers {
public:
    /// Something that the job needs so much of, and can only have on hosts: instances of a step,
    /// or else all that its steps use up of a type.
    struct Demand {
        StepId step = Plan::top;
        TypeId type = no_type;
        Amount wanted = 0;
    };
    /// Made by locations that are alike.
    struct Offer {
        const LocationClass* locations;
        Amount count;
        LocationId only;          ///< no_location if it stands for a class
        std::vector<Amount> room; ///< of each location, for each demand
    };

    /// For the measures `nodes` and `hosts`, hosts make the offers; for the others, zones.
    Offers(Search& search, measure::Id measure);

    /// False if parts of locations count too, or hosts outside the zones: no bound holds then.
    bool can_bound() const;
    bool makes_offers(KindId kind) const;
    ClassIndex::Level level() const { return level_; }
    /// The locations that make their offers one by one.
    std::span<const LocationId> apart() const { return apart_; }
    std::span<const Demand> demands() const { return demands_; }
    /// Whether the totals of such a location would cover the whole job.
    bool could_hold_all(const LocationClass& locations) const;

    /// Weighs every class, as the partial placement's base has them.
    void gather();
    /// Weighs only the classes that have the most of what the job needs most of, which is enough
    /// to choose from. Returns a lower bound like least(), which itself is then no bound.
    Amount gather_largest();
    std::span<const Offer> all() const { return offers_; }
    /// No placement uses fewer. It is `plenty` if all together are too few.
    Amount least() const;
    /// How many such locations would cover the job by themselves.
    Amount needed(const Offer& offer) const;
    /// Locations that cover the job, as few as it sees, and the largest first.
    std::vector<LocationId> choose() const;

    struct Shortage {
        Amount nodes, zones;
    };
    /// Gathers the offers, and finds a `node` request for more nodes than zones have room for one.
    std::optional<Shortage> too_few_to_spread();

private:
    void add_demands(StepId id, Amount times);
    void gather(std::span<const ClassId> classes);
    std::optional<std::size_t> main_demand() const;
    std::vector<ClassId> richest_in(const Demand& demand) const;
    void add_offer(const LocationClass& locations, Amount count, LocationId only);
    bool is_free(const Offer& offer) const;
    Amount least_for(std::size_t demand) const;

    Search& search_;
    measure::Id measure_;
    const Zones* zones_;
    ClassIndex::Level level_ = ClassIndex::hosts;
    std::vector<LocationId> apart_;
    std::vector<Demand> demands_;
    std::vector<Offer> offers_;
};

} // namespace allot::matching
