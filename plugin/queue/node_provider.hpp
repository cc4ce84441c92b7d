#pragma once

#include "plugin/queue/pending_request.hpp"

namespace allot::plugin {

/// The queue's way to a parent scheduler's nodes. None of these may call the scheduler's changing
/// functions.
class NodeProvider {
public:
    /// Nothing if the request could fit once the cluster has grown. It then waits, and is not
    /// refused. Otherwise the parent's limits that may stand in its way, which may be none.
    virtual std::optional<std::string> obstacle_to(const PendingRequest& pending) = 0;
    /// A request has begun to wait for resources.
    virtual void lacks(Ticket ticket) = 0;
    /// That request has been granted or refused.
    virtual void settled(Ticket ticket) = 0;
    /// What is being done for that request, for its status. May be empty.
    virtual std::string progress(Ticket ticket) const = 0;
    /// Nothing is held on the host. Unless `is_news`, that may have been so for some time.
    virtual void idle(LocationId host, bool is_news) = 0;

protected:
    ~NodeProvider() = default;
};

} // namespace allot::plugin
