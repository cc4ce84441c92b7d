#pragma once

#include "matcher/search/search.hpp"

#include <unordered_map>
#include <vector>

namespace allot::matching {

/// Tells which steps, and which subtrees of the cluster, are interchangeable for one plan. It sees
/// only what the plan can: to a request for cores, two nodes are alike if as many cores are free,
/// whichever they are and whatever else the nodes have.
class Symmetry {
public:
    using Key = std::vector<Amount>;

    explicit Symmetry(Search& search);

    /// The first step whose instances are just like this one's.
    StepId shape_of(StepId step) const { return shapes_[step]; }

    /// Equal for two vertices only if they can take the same instances, as the partial placement
    /// stands.
    Amount signature_of(Vertex vertex);

    /// Divides every amount of the step that is asked for, or is left in a pool seen so far. No
    /// finer division of those amounts is worth trying.
    Amount grain_of(const Step& step) const {
        return step.use == Use::drawn ? grains_[step.type] : 1;
    }

private:
    void add_signatures(Vertex vertex, bool even_if_useless, Key& signatures);
    void add_location_signatures(LocationId location, bool even_if_useless, Key& signatures);
    Key describe(Vertex vertex, bool even_if_useless);

    Search& search_;
    std::vector<StepId> shapes_;
    std::vector<StepId> distinct_shapes_;
    std::vector<Amount> grains_;
    std::unordered_map<Key, Amount, HashAmounts> signatures_;
    std::unordered_map<Key, Key, HashAmounts> by_load_;
};

} // namespace allot::matching
