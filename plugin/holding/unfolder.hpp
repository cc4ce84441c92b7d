#pragma once

#include "plugin/holding/builder.hpp"

#include <set>
#include <vector>

namespace allot::plugin {

/// Whether the match is of a location that has others inside it, such as a rack.
bool is_of_group(const Cluster& cluster, const Match& match);

/// Splits whole matches into smaller ones that hold just the same, so that a piece can be taken
/// out. The match that was whole becomes shared, and gains leftover matches for all that its own
/// children do not hold. Existing ids stay valid.
class Unfolder {
public:
    Unfolder(const Cluster& cluster, HoldingBuilder& builder);

    /// Afterwards no whole match holds one of `vertices` together with anything else.
    void separate(const std::set<Vertex>& vertices);
    /// Afterwards no match above this one is whole.
    void uncover(MatchId id);
    /// Moves `amount` of a drawn match to a new one beside it.
    void split_amount(MatchId id, Amount amount);
    /// Adds the leftover matches, but does not change the match's use. Returns whether anything
    /// was left over.
    bool list_contents(MatchId id);

private:
    struct Accounted;

    void split_run(MatchId id);
    void open(MatchId id, const std::set<Vertex>& apart);
    void add_leftovers(MatchId id, const std::set<Vertex>& apart);
    void fill(const Accounted& accounted, Vertex vertex, MatchId parent);
    void fill_child(const Accounted& accounted, Vertex child, MatchId parent);
    MatchId add(Match match, Time lent_until);

    const Cluster& cluster_;
    HoldingBuilder& builder_;
    std::vector<std::vector<MatchId>> children_;
};

/// Lists the contents of each rack, socket or the like that is held whole by a match whose key is
/// `first_key` or later. Each host then has a match of its own, and an allocation can keep the
/// very cores and memory that it was given if the cluster is later divided differently. A whole
/// host or core needs no list: it means all that the host or core has.
void list_contents_of_wholes(const Cluster& cluster, HoldingBuilder& builder, MatchKey first_key);

/// Makes each shared match of `keys` whole, if the matches under it hold all that it contains and
/// nothing else.
void make_whole_again(const Cluster& cluster, HoldingBuilder& builder,
                      const std::set<MatchKey>& keys);

} // namespace allot::plugin
