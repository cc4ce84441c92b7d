#pragma once

#include "plugin/ledger/history.hpp"
#include "plugin/ledger/ledger.hpp"
#include "plugin/ledger/receipts.hpp"
#include "plugin/schedule/listener.hpp"

namespace allot::plugin {

/// Gives each decision to the caller, the log and the history.
class Reporter {
public:
    Reporter(const Ledger& ledger, Listener& listener, History history, Receipts receipts)
        : ledger_(ledger), listener_(listener), history_(std::move(history)),
          receipts_(std::move(receipts)) {}

    /// `what` says what was done, for the log and the status query.
    void accept(const PendingRequest& pending, const Allocation* allocation,
                const std::string& what, StepNumber step = 0, std::span<const Slot> slots = {});
    void refuse(const PendingRequest& pending, const Refusal& refusal);
    /// The same, for one of which only the name could be read.
    void refuse_unread(const PendingRequest& pending, const Refusal& refusal);
    /// A request that is not to keep its caller waiting is answered here.
    void note_waiting(PendingRequest& pending, const std::string& reason);
    void note_end(const Terms& terms, History::Fate fate, const std::string& status,
                  bool succeeded);

    /// To the caller alone.
    void answer(const Answer& answer);

    Receipts& receipts() { return receipts_; }
    const Receipts& receipts() const { return receipts_; }
    Listener& listener() { return listener_; }
    const History& history() const { return history_; }

private:
    void refuse_as(std::string_view verb, const PendingRequest& pending, const Refusal& refusal);
    void keep_receipt(const Answer& answer);
    void log_decision(std::string_view verb, const PendingRequest& pending, std::string_view what);

    const Ledger& ledger_;
    Listener& listener_;
    History history_;
    Receipts receipts_;
};

} // namespace allot::plugin
