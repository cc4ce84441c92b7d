#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/search/filter.hpp"
#include "matcher/state/occupancy.hpp"

#include <optional>
#include <span>
#include <vector>

namespace allot::matching {

using StepId = std::uint32_t;

/// Where each copy of a slot has to lie.
enum class Together : std::uint8_t {
    anywhere,
    in_host,
    below_lowest, ///< below one of the lowest vertices that hold all the types it names
};

/// How much of one type something uses up: vertices taken whole, or an amount of pools.
struct Need {
    TypeId type;
    Amount amount;
};

/// A request, with all that the rules make of it on this cluster. An *instance* of a step is one
/// vertex, one copy of a slot, or one Amount of a pool.
struct Step {
    static constexpr std::uint32_t unfiltered = ~0U;

    const Request* request = nullptr;
    StepId parent = 0;
    StepId end = 0;          ///< one past its last descendant
    StepId first_twin = 0;   ///< the first of a run of siblings that differ only in count
    std::uint32_t index = 0; ///< in the enclosing list
    Use use = Use::slot;
    Together together = Together::anywhere;
    TypeId type = no_type;
    TypeSet names = 0; ///< its own type, or those that a slot names
    Amount count = 1;  ///< instances for each enclosing match, before ranges grow
    Amount unit = 1;   ///< instances in one of the request's own units
    /// A slot that uses nothing up fits any number of times if it fits once. Its count is 1, and
    /// this many copies are made of what that gets.
    Amount repeats = 1;
    /// Millionths of a GPU. Its `use` is `shared`, and its match draws this much.
    Amount share = 0;
    Amount largest_share = 0; ///< of this step and those inside it
    /// The most GPUs that must be linked, of this step and those inside it; 0 if only one.
    Amount largest_gpu_set = 0;
    /// The pools of which this step, or one inside it, takes all that the host has. The search
    /// draws only a token amount, on a host where no other job uses them.
    TypeSet takes_all = 0;
    /// For a slot that lies in a host: the step that stands in for it below a vertex in which no
    /// host holds what it names. 0 if the cluster has no such vertex.
    StepId across_hosts = 0;
    StepId stands_in_for = 0; ///< the other way round; such a step is not among the children
    std::uint32_t filter = unfiltered;
    std::uint32_t label = 0;
    std::uint32_t whole_ancestors = 0;
    bool is_range = false;
    bool is_node = false;
    /// A whole node that the job's other requests may enter. It is searched for as a shared one
    /// that no other job uses.
    bool needs_idle = false;
    /// It is shared, so only the rule for siblings keeps its instances on different vertices.
    bool has_rivals = false;
    bool has_slots = false;
    bool takes_whole_gpus = false; ///< and asks for nothing in them
    /// It takes all the GPUs that a slot has on one host, and may take several.
    bool is_gpu_set = false;
    /// Nothing encloses it but slots that lie anywhere, so it may match the root.
    bool is_outermost = false;
    double weight = 0; ///< the share of the cluster that one instance takes

    // Ranges in the plan's tables.
    std::uint32_t children_begin = 0, children_end = 0;
    std::uint32_t needs_begin = 0, contents_end = 0, needs_end = 0;

    bool is_slot() const { return use == Use::slot; }
    bool is_leaf() const { return children_begin == children_end; }
    /// Steps with less ease are placed first.
    std::pair<bool, double> ease() const { return {filter == unfiltered, -weight}; }
    bool lies_anywhere() const { return is_slot() && together == Together::anywhere; }
};

/// Which of each list's xor_slots to take. Counts through the combinations in order of preference.
class Choices {
public:
    void reset() { picks_.clear(); }
    /// The pick for the `nth` list with alternatives that a plan meets.
    std::uint32_t pick(std::size_t nth, std::uint32_t alternatives);
    bool advance();

private:
    struct Pick {
        std::uint32_t taken, of;
    };
    std::vector<Pick> picks_;
};

/// A jobspec compiled for one cluster, as steps in preorder. Step 0 is a slot around all of it.
class Plan {
public:
    static constexpr StepId top = 0;

    /// `empty` and each jobspec must outlive the plan's use of them.
    explicit Plan(const Occupancy& empty) : empty_(empty), cluster_index_(empty.cluster_index()) {}

    /// Throws InputError if the jobspec makes no sense on this cluster.
    /// With `open_nodes`, the job's whole nodes are open to its other requests, and only pools may
    /// be taken from outside the hosts.
    void compile(const Jobspec& jobspec, Choices& choices, bool open_nodes);
    /// Changes the count of a step at the top level.
    void set_count(StepId step, Amount count);
    /// Whether each set of GPUs must be linked. At first that is as the jobspec says.
    void require_links(bool is_required);

    const Jobspec& jobspec() const { return *jobspec_; }
    StepId size() const { return steps_.size(); }
    const Step& operator[](StepId id) const { return steps_[id]; }
    /// The hardest to place come first.
    std::span<const StepId> children(const Step& step) const {
        return {children_.data() + step.children_begin, children_.data() + step.children_end};
    }
    /// The step that serves for `child` when its parent's instance lies at `vertex`.
    StepId at(StepId child, Vertex vertex) const {
        const Step& step = steps_[child];
        return step.across_hosts == 0 || cluster_index_.host_holds(vertex, step.names)
                   ? child
                   : step.across_hosts;
    }
    /// What one instance uses up inside its vertex, and with its vertex.
    std::span<const Need> contents(const Step& step) const {
        return {needs_.data() + step.needs_begin, needs_.data() + step.contents_end};
    }
    std::span<const Need> needs(const Step& step) const {
        return {needs_.data() + step.needs_begin, needs_.data() + step.needs_end};
    }

    /// Null if there is none. That of `top` is the job's, and tests hosts.
    const Filter* filter(const Step& step) const {
        return step.filter == Step::unfiltered ? nullptr : &filters_[step.filter];
    }
    bool names_locations() const { return names_locations_; }
    bool has_ranges() const { return has_ranges_; }
    bool has_repeats() const { return has_repeats_; }
    bool has_nearest() const { return has_nearest_; }
    bool requires_links() const { return requires_links_; }
    /// Whether some request is for a set of GPUs, and the job could have `gpus_linked`.
    bool can_require_links() const { return can_require_links_; }
    bool opens_nodes() const { return open_nodes_; }
    const std::vector<std::string>& labels() const { return labels_; }
    /// The first request for a type that the cluster lacks. Such a plan cannot be searched.
    const Request* unknown_type() const { return unknown_type_; }

private:
    void add_list(const std::vector<Request>& list, StepId parent, bool in_slot);
    void add_vertices(Step step, bool in_slot);
    void add_slot(Step slot);
    StepId add_step(Step step, bool in_slot);
    void add_filter(Step& step, const Constraint& constraint, const IdSet& ids);
    void link_children(StepId parent);
    void mark_rivals(const Step& parent);
    void sum_needs(Step& step);
    void mark_gpu_sets();
    void finish_slot(StepId id, bool may_lie_in_host);

    const Occupancy& empty_;
    const ClusterIndex& cluster_index_;
    const Jobspec* jobspec_ = nullptr;
    Choices* choices_ = nullptr;
    std::size_t lists_with_choice_ = 0;
    std::vector<Step> steps_;
    std::vector<StepId> children_;
    std::vector<Need> needs_;
    std::vector<Filter> filters_;
    std::vector<std::string> labels_;
    const Request* unknown_type_ = nullptr;
    bool names_locations_ = false;
    bool has_ranges_ = false;
    bool has_repeats_ = false;
    bool has_nearest_ = false;
    bool requires_links_ = false;
    bool can_require_links_ = false;
    bool open_nodes_ = false;
};

} // namespace allot::matching
