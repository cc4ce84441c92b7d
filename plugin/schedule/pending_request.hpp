#pragma once

#include "attrs/request.hpp"
#include "plugin/ledger/allocation.hpp"

namespace allot::plugin {

/// Names one call until it is answered. Tickets rise in order of arrival, from 1.
using Ticket = std::uint64_t;

/// A request on its way to an answer.
struct PendingRequest {
    Ticket ticket = 0;
    Requester who;
    AllocRequest request;
    bool dry_run = false; ///< it is only asked what would happen

    /// The allocation that it changes or, once it has to wait, the one that it will become.
    Number number = 0;
    uid_t payer = 0; ///< whose caps it counts against
    bool may_know_secret = true;
    Time since = 0;
    std::string reason; ///< why it waits

    // What its queue and its allocation make of the request.
    const Queue* queue = nullptr;
    double duration = 0;
    std::optional<Jobspec> narrowed;

    // What searches have shown.
    std::optional<Size> need;       ///< on an empty machine; worked out only where limits apply
    std::optional<Placement> known; ///< meets the request, though it may not be free
    bool is_hard = false;           ///< too hard to search for in line
    bool awaits_search = false;
    int searches = 0;      ///< in the background
    bool is_stuck = false; ///< the end of every allocation would not be enough for it

    Directive directive() const { return request.directive; }
    const Jobspec* jobspec() const {
        return narrowed ? &*narrowed : request.jobspec ? &*request.jobspec : nullptr;
    }
    Time deadline() const { return request.timeout > 0 ? since + request.timeout : never; }
};

/// The part of an allocation that a release or a reacquisition names.
inline Cut cut_of(const PendingRequest& pending, const Terms& terms) {
    return {pending.request.part, terms.node_order,
            pending.request.hwthreads.value_or(terms.hwthreads)};
}

} // namespace allot::plugin
