#pragma once

#include "plugin/queue/pending_request.hpp"
#include "plugin/queue/settings.hpp"

#include <memory>

namespace allot::plugin {

/// The order in which waiters of one priority are served.
class ServiceOrder {
public:
    ServiceOrder() = default;
    ServiceOrder(const ServiceOrder&) = delete;
    ServiceOrder& operator=(const ServiceOrder&) = delete;
    virtual ~ServiceOrder() = default;

    /// Asked once, when a request arrives. Lower keys go first, and equal ones in order of arrival.
    /// No key is below 0.
    virtual Time key(const PendingRequest& pending) = 0;
    /// A request that has waited this long gets the key 0, so that no later one overtakes it.
    virtual double patience() const = 0;
    /// All that it remembers of earlier requests: the longest time limit, if that matters to it.
    virtual double longest_limit() const { return 0; }
};

std::unique_ptr<ServiceOrder> make_order(OrderName name, double longest_limit);

} // namespace allot::plugin
