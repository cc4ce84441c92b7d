#pragma once

#include "plugin/schedule/recovery.hpp"

namespace allot::plugin {

/// Gathers what the state file lacks: of the ledger, guarantees, job steps, receipts and the
/// history.
class Saves {
public:
    Saves(Planning& planning, WaitQueue& queue, JobSteps& steps, Reporter& reporter,
          Recovery& recovery)
        : ledger_(planning.ledger), planning_(planning), queue_(queue), steps_(steps),
          reporter_(reporter), recovery_(recovery) {}

    bool has_changes() const;
    /// Follow it with one of the next three, which are as the ledger's.
    Changes begin();
    void confirm();
    void postpone();
    void undo(const std::set<Number>& requested);

private:
    const History& history() const { return reporter_.history(); }

    Ledger& ledger_;
    Planning& planning_;
    WaitQueue& queue_;
    JobSteps& steps_;
    Reporter& reporter_;
    Recovery& recovery_;
    History::Serial history_saved_ =
        history().next(); ///< entries before this are in the state file
    History::Serial history_saving_ = history_saved_;
};

} // namespace allot::plugin
