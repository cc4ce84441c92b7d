#include "plugin/schedule/saves.hpp"

namespace allot::plugin {

bool Saves::has_changes() const {
    return ledger_.has_changes() || planning_.waiters.has_unsaved() || steps_.has_changes() ||
           reporter_.receipts().has_changes() || history_saving_ != history().next();
}

Changes Saves::begin() {
    planning_.plans.update_saved();
    Changes changes = ledger_.begin_save();
    steps_.begin_save(changes);
    reporter_.receipts().begin_save(changes);
    changes.history = history().from(history_saved_);
    changes.oldest_history = history().first();
    history_saving_ = history().next();
    changes.counters.longest_limit = planning_.arrivals.order().longest_limit();
    return changes;
}

void Saves::confirm() {
    ledger_.confirm_save();
    steps_.confirm_save();
    reporter_.receipts().confirm_save();
    history_saved_ = history_saving_;
}

void Saves::postpone() {
    ledger_.postpone_save();
    steps_.postpone_save();
    reporter_.receipts().postpone_save();
    history_saving_ = history_saved_;
}

void Saves::undo(const std::set<Number>& requested) {
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.undo_unsaved(requested);
    steps_.undo_unsaved();
    reporter_.receipts().undo_unsaved();
    history_saving_ = history_saved_;
    recovery_.adopt(std::move(waiting));
    queue_.settle();
}

} // namespace allot::plugin
