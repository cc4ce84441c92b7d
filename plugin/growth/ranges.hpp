#pragma once

#include "plugin/growth/borrowed.hpp"
#include "plugin/schedule/scheduler.hpp"

namespace allot::plugin {

/// What elastic allocations have to do with the parent: they would take more of its nodes, and must
/// give way before those go back.
class ElasticRanges {
public:
    ElasticRanges(Scheduler& scheduler, Listener& listener)
        : scheduler_(scheduler), listener_(listener) {}

    /// For each that could grow, the extension that it would make.
    /// One that has left the last nodes that came for it is passed over until it changes.
    std::vector<PendingRequest> extensions();
    void note_ask(AskId id, Number number) { asked_[id] = number; }
    bool has_asked(AskId id) const { return asked_.contains(id); }
    void note_answer(AskId id, bool is_granted);

    /// Asks those on borrowed nodes whose time is nearly up to release them.
    void ask_to_leave(const BorrowedNodes& borrowed);

private:
    Scheduler& scheduler_;
    Listener& listener_;
    std::map<AskId, Number> asked_;
    std::map<Number, Elastic::Revision> when_offered_;
    std::set<AskId> leaving_;
};

} // namespace allot::plugin
