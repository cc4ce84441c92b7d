#pragma once

#include "plugin/queue/pending_request.hpp"

namespace allot::plugin {

/// Where the queue's decisions go. None of these may call the queue's changing functions.
class Decisions {
public:
    virtual void grant(PendingRequest& pending, Placement placement) = 0;
    virtual void refuse(PendingRequest& pending, const Refusal& refusal) = 0;
    virtual void begins_to_wait(PendingRequest& pending) = 0;
    /// Its reason or its guaranteed start is new. Only for a request that asked to be told.
    virtual void update_watcher(const PendingRequest& pending, const std::string& reason,
                                Time start) = 0;

protected:
    ~Decisions() = default;
};

} // namespace allot::plugin
