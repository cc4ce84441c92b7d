#pragma once

#include "plugin/queue/pending_request.hpp"
#include "plugin/steps/job_steps.hpp"

namespace allot::plugin {

/// All of it lasts only for the call that it is passed to.
struct Answer {
    const Cluster& cluster;
    const PendingRequest& pending;
    pmix_status_t status = PMIX_SUCCESS;
    Reason reason;
    const Allocation* allocation =
        nullptr;                          ///< as it now stands, unless it has ended or still waits
    const Placement* placement = nullptr; ///< what a dry run would get
    StepNumber step = 0;                  ///< if one has started
    std::span<const Slot> slots;          ///< of that step, in the order of its ranks
};

/// PMIx's PMIX_NOTIFY_ALLOC_COMPLETE: a request that waited on without its caller is decided.
inline constexpr pmix_status_t event_decided = -105;

/// One of allot.h's events. What does not apply is left as it is here.
struct Notice {
    pmix_status_t code = PMIX_SUCCESS;
    Requester to;
    Number number = 0;
    std::string name;
    double seconds_left = never;
    std::string reason;
    std::int64_t node_count = 0;
    std::string nodes;
    StepNumber step = 0;
    IdSet ranks;
    std::optional<pmix_status_t> outcome;
};

inline Notice notice_to_holder(pmix_status_t code, const Terms& terms,
                               double seconds_left = never) {
    return {code, terms.owner, terms.number, terms.name, seconds_left};
}

enum class Severity { error, warning, info };

/// Where the scheduler's decisions go. None of these may call the scheduler.
class Listener {
public:
    virtual void answer(const Answer& answer) = 0;
    virtual void notify(const Notice& notice) = 0;
    /// Tells the host that an allocation's time is up. Its holder gets a notice.
    virtual void expire(const Cluster& cluster, const Allocation& allocation) = 0;
    virtual void log(Severity severity, std::string line) = 0;

protected:
    ~Listener() = default;
};

} // namespace allot::plugin
