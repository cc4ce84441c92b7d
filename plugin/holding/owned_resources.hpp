#pragma once

#include "matcher/state/placement.hpp"
#include "plugin/holding/time.hpp"

#include <set>
#include <vector>

namespace allot::plugin {

/// All that an allocation owns, whether it holds it now or has lent it. Lent matches keep their
/// place in the tree, so they come back into the slots that they left.
struct OwnedResources {
    Placement placement;
    /// For each match, when its loan is due, or 0 if it is held. Whatever lies under a lent match
    /// is lent too.
    std::vector<Time> lent_until;

    OwnedResources() = default;
    explicit OwnedResources(Placement held);

    MatchId size() const { return placement.matches.size(); }
    bool is_lent(MatchId id) const { return lent_until[id] != 0; }
    MatchId add(const Match& match, Time due);
    /// Adds an extension, whose requests count as written after all earlier ones.
    void append(const Placement& more);
    /// The matches for which `keep` is set. Each hangs on its nearest ancestor that is kept.
    OwnedResources filtered(const std::vector<bool>& keep) const;
    /// A core that was split into threads, and has them all again, is a core again.
    OwnedResources with_cores_rejoined(const Cluster& cluster) const;
};

/// Splits whole matches into smaller ones that hold just the same, so that a piece can be taken
/// out. The match that was whole becomes shared, and gains whole matches for all that its own
/// children leave over. Ids stay as they are.
class Unfolder {
public:
    Unfolder(const Cluster& cluster, OwnedResources& owned);

    /// Afterwards no whole match reaches into another location.
    void separate_locations();
    /// Afterwards no whole match holds one of `vertices` together with anything else.
    void separate(const std::set<Vertex>& vertices);
    /// Afterwards no match above this one is whole.
    void uncover(MatchId id);

private:
    struct Opening;

    void split_run(MatchId id);
    void open(MatchId id, const std::set<Vertex>& apart);
    void fill(const Opening& opening, Vertex vertex, MatchId parent);
    void fill_child(const Opening& opening, Vertex child, MatchId parent);
    MatchId add(Match match, Time due);

    const Cluster& cluster_;
    OwnedResources& owned_;
    std::vector<std::vector<MatchId>> children_;
};

} // namespace allot::plugin
