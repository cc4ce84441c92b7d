#pragma once

#include "plugin/schedule/pending_request.hpp"

namespace allot::plugin {

/// All of it lasts only for the call that it is passed to.
struct Answer {
    const Cluster& cluster;
    const PendingRequest& pending;
    pmix_status_t status = PMIX_SUCCESS;
    std::string_view reason;
    const Allocation* allocation = nullptr; ///< as it now stands, unless it has ended
    const Placement* placement = nullptr;   ///< what a dry run would get
};

enum class Severity { error, warning, info };

/// Where the scheduler's decisions go. None of these may call the scheduler.
class Listener {
public:
    virtual void answer(const Answer& answer) = 0;
    virtual void warn(const Allocation& allocation, double seconds_left) = 0;
    virtual void expire(const Cluster& cluster, const Allocation& allocation,
                        double grace_left) = 0;
    virtual void log(Severity severity, std::string line) = 0;

protected:
    ~Listener() = default;
};

} // namespace allot::plugin
