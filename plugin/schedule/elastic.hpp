#pragma once

#include "plugin/schedule/endings.hpp"

namespace allot::plugin {

/// Asks elastic allocations to shrink, takes what they do not give in time, and offers idle nodes.
class Elastic {
public:
    Elastic(Planning& planning, Endings& endings, Reporter& reporter)
        : ledger_(planning.ledger), settings_(planning.settings), planning_(planning),
          endings_(endings), reporter_(reporter), now_(planning.now) {}

    /// The hosts that it has been asked for, and has yet to make up for.
    std::vector<LocationId> owed_by(Number number) const;
    /// How many more nodes it could be asked for.
    std::int64_t surplus_of(Number number);
    /// Asks for as many nodes as `hosts` has. Those are taken if its holder does not choose.
    void ask_back(Number number, const std::vector<LocationId>& hosts, Ticket for_waiter);
    void offer_idle_nodes();
    /// A dry run for as many nodes as its range has room for. Nothing if that is none.
    std::optional<PendingRequest> extension_of(Number number);
    void note_new_range(Number number);
    /// Differs once its number of nodes or its range has changed.
    using Revision = std::pair<std::int64_t, int>;
    Revision revision_of(Number number) { return {nodes_of(number), state_of(number).ranges_set}; }

    Time next_deadline() const;
    /// Requires that `next_deadline()` has come.
    void meet_deadline();
    /// Forgets what has been done, and what nobody waits for any more.
    void tidy();

private:
    struct Shrink {
        Time deadline = never;
        std::int64_t given_back_when_done = 0;
        std::vector<std::string> hosts;
        Ticket for_waiter = 0;
    };
    struct State {
        Jobspec jobspec;
        std::int64_t offered = 0;
        int ranges_set = 0;
    };

    State& state_of(Number number);
    std::int64_t nodes_of(Number number) const { return ledger_.at(number).holding.size().nodes; }
    std::int64_t still_owed(Number number, const Shrink& shrink) const;
    std::int64_t room_for(Number number);

    const Ledger& ledger_;
    const Settings& settings_;
    Planning& planning_;
    Endings& endings_;
    Reporter& reporter_;
    const Time& now_;
    std::map<Number, State> states_;
    std::map<Number, Shrink> shrinks_;
};

} // namespace allot::plugin
