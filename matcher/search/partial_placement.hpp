#pragma once

#include "matcher/search/plan.hpp"
#include "matcher/search/targets.hpp"
#include "matcher/search/work.hpp"
#include "matcher/state/occupancy.hpp"

#include <utility>
#include <vector>

namespace allot::matching {

/// Where instances may land: on anything inside a vertex, and perhaps on the vertex itself.
struct Scope {
    Vertex vertex;
    bool inclusive = false;

    PartId first_part() const { return vertex.part + (inclusive ? 0 : 1); }
};

inline constexpr Scope everywhere{{0, 0}, true};

/// So many instances of a step that are still to be placed, under one enclosing match.
struct Unplaced {
    StepId step;
    MatchId parent;
    Amount count;
};

/// A placement in the making. It lies over an Occupancy, which it never changes, and copies only
/// the loads of the locations that it touches. The rules on who may use a vertex are all here.
class PartialPlacement {
    struct Note {
        StepId step;
        MatchId earlier_rival;
    };

public:
    /// All that one request has put on a host, to be repeated on others that are just like it.
    class HostPlacement {
        friend class PartialPlacement;
        MatchId first = 0;
        std::vector<Match> matches;
        std::vector<Note> notes;
        std::vector<bits::Word> record;
    };

    class Snapshot {
        friend class PartialPlacement;
        std::vector<Match> matches;
        std::vector<Note> notes;
    };

    PartialPlacement(const ClusterIndex& cluster_index, const Plan& plan, Targets& targets,
                     Work& work);

    void start(const Occupancy& base);
    const Occupancy& base() const { return *base_; }
    /// Good until the partial placement next changes.
    LoadView load(LocationId location) const {
        return record_at_[location] == 0 ? base_->load(location)
                                         : LoadView(cluster_index_.tables(location),
                                                    &words_[record_at_[location] + load_at]);
    }

    /// Whether the vertex, which must be a target of the step, is free enough for it.
    bool is_open_to(const Step& step, Vertex vertex);
    /// The same, and none of the instance's siblings is there.
    bool is_open_to(const Unplaced& unplaced, Vertex vertex);

    /// Whether no other job uses the pools of these types on such hosts. True of any group.
    bool has_all_of(TypeSet pools, const LocationClass& locations) const;

    /// Places one instance. What it contains goes in next, and then it is closed.
    MatchId open(const Unplaced& unplaced, Vertex vertex);
    void close(MatchId match);
    /// Places instances that contain nothing: a run of whole parts, or an amount of one pool.
    void add_run(const Unplaced& unplaced, Vertex first, PartId end);
    void add_amount(const Unplaced& unplaced, Vertex pool, Amount amount);

    bool is_untouched(LocationId location) const { return record_at_[location] == 0; }
    /// Of the matches from `first` on. They must be all that the partial placement has on the host.
    void copy_host(HostPlacement& host_placement, MatchId first, LocationId host) const;
    /// The host must be untouched, and of the same kind and load as the copied host's was.
    void repeat_on_host(const HostPlacement& host_placement, MatchId parent, LocationId host);

    /// Runs `change`, and takes back all that it did unless it returns true.
    template <class Change>
    bool attempt(Change change) {
        const Mark before = mark();
        const bool succeeded = change();
        finish(before, succeeded);
        return succeeded;
    }

    /// Runs `change`, and takes back all that it did.
    template <class Change>
    bool probe(Change change) {
        const Mark before = mark();
        const bool succeeded = change();
        finish(before, false);
        return succeeded;
    }

    /// Puts whole matches of one part each on other parts of their locations, and closes all that
    /// was reopened.
    void move(std::span<const std::pair<MatchId, PartId>> moves);

    /// Lets instances into this job's own whole vertices, down to `depth` of them in one another.
    void reopen(std::uint32_t depth);

    Snapshot save() const;
    /// Goes back to what was saved over `base`, however the search since then has ended.
    void restore(const Occupancy& base, Snapshot snapshot);
    /// How many of the matches have stood since this was last asked.
    std::size_t take_unchanged() { return std::exchange(unchanged_, matches_.size()); }

    const std::vector<Match>& matches() const { return matches_; }
    StepId step_of(MatchId match) const { return notes_[match].step; }

    /// Calls `visit(match)` for the matches on a location of steps with rivals, and of sets of GPUs
    /// that may grow.
    template <class Visit>
    void for_each_rival(LocationId location, Visit visit) const {
        if (record_at_[location] != 0)
            for (auto next = words_[record_at_[location] + last_rival_at]; next != 0;
                 next = notes_[next - 1].earlier_rival)
                visit(matches_[next - 1]);
    }
    bool is_matched_node(LocationId location) const {
        return record_at_[location] != 0 && words_[record_at_[location] + matched_node_at] != 0;
    }

private:
    /// The words of a touched location's record. Rivals are chained by their MatchId plus one.
    enum : std::size_t { last_rival_at, matched_node_at, load_at };

    struct Mark {
        std::size_t matches, saved;
    };

    Mark mark();
    void finish(Mark mark, bool keep);
    void forget_loads();
    void rebuild_loads();
    std::size_t record_size(LocationId location) const {
        return load_at + cluster_index_.tables(location).load_size();
    }
    bits::Word* edit(LocationId location);
    Load edit_load(LocationId location) {
        return {cluster_index_.tables(location), edit(location) + load_at};
    }
    MatchId add(const Unplaced& unplaced, Vertex vertex, PartId end, Amount amount);
    void occupy(MatchId id);
    bool is_all_free(LocationId group);

    const ClusterIndex& cluster_index_;
    const Plan& plan_;
    Targets& targets_;
    Work& work_;
    const Occupancy* base_ = nullptr;
    std::vector<Match> matches_;
    std::vector<Note> notes_;
    std::size_t unchanged_ = 0;
    std::uint32_t open_depth_ = 0; ///< what reopen was last given

    std::vector<bits::Word> words_;
    std::vector<std::size_t> record_at_; ///< by location; 0 if untouched
    std::vector<LocationId> touched_;

    /// The undo log: records as they were before each edit, and whose they are.
    std::vector<bits::Word> saved_words_;
    std::vector<LocationId> saved_locations_;
    std::size_t open_marks_ = 0;
};

} // namespace allot::matching
