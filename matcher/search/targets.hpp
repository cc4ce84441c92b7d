#pragma once

#include "matcher/search/plan.hpp"
#include "matcher/search/work.hpp"

#include <deque>
#include <map>
#include <unordered_map>

namespace allot::matching {

/// Where each step of a plan could land if nothing were in use: the vertices that have its type
/// and pass its filter, or, for a slot, those that a copy may lie in. Worked out once for a kind.
class Targets {
public:
    Targets(const ClusterIndex& cluster_index, const Plan& plan, Work& work)
        : cluster_index_(cluster_index), plan_(plan), work_(work) {}

    /// While it lasts, the job may use only the hosts in some regions, as if by a constraint.
    class Confinement {
    public:
        /// `regions` are as for Cluster::lies_in, and must outlive it.
        Confinement(Targets& targets, std::span<const LocationId> regions) : targets_(targets) {
            targets_.confine(regions);
        }
        Confinement(const Confinement&) = delete;
        Confinement& operator=(const Confinement&) = delete;
        ~Confinement() { targets_.confine(std::nullopt); }

    private:
        Targets& targets_;
    };

    /// Call whenever the plan has been compiled.
    void reset();

    /// A bitmap of the location's parts, good until the next reset; null if there are none.
    const bits::Word* on(StepId id, LocationId location);
    bool include(StepId step, Vertex vertex) {
        const bits::Word* mask = on(step, vertex.location);
        return mask != nullptr && bits::test(mask, vertex.part);
    }
    /// Whether copies of the slot need be no closer together than `scope` keeps them.
    bool copy_lies_at(StepId slot, Vertex scope);
    /// Whether the vertex would be a target if it were up and there were no filters.
    bool is_of_its_sort(const Step& step, Vertex vertex) const;
    /// Whether the location is no host, or passes the job's constraints.
    bool job_admits(LocationId location);

    /// False only if the step has no target on any host, or on any group but the root.
    bool may_be_on(ClassIndex::Level level, const Step& step) const;

    bool has_atypical() const { return plan_.names_locations() || regions_; }
    /// The locations that may suit a step, or one inside it, unlike others of their kind: those
    /// that a filter names or that the job is confined to, and their ancestors. Sorted, and good
    /// until the next reset.
    std::span<const LocationId> atypical(StepId step);

private:
    void confine(std::optional<std::span<const LocationId>> regions);
    bool is_host_for(const Step& slot, LocationId location) const;
    std::uint64_t key_of(StepId step, const Filter* filter, LocationId location) const;
    const bits::Word* work_out(const Step& step, LocationId location);

    const ClusterIndex& cluster_index_;
    const Plan& plan_;
    Work& work_;
    std::optional<std::span<const LocationId>> regions_;
    std::unordered_map<std::uint64_t, const bits::Word*> known_;
    std::unordered_map<std::uint64_t, bool> admitted_;
    std::deque<std::vector<bits::Word>> masks_;
    std::map<StepId, std::vector<LocationId>> atypical_;
};

} // namespace allot::matching
