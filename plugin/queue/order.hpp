#pragma once

#include "plugin/queue/pending_request.hpp"
#include "plugin/queue/settings.hpp"

#include <memory>

namespace allot::plugin {

/// The order in which waiters of one priority are served.
class Order {
public:
    Order() = default;
    Order(const Order&) = delete;
    Order& operator=(const Order&) = delete;
    virtual ~Order() = default;

    /// Asked once, when a request arrives. Lower keys go first, and equal ones in order of arrival.
    virtual Time key(const PendingRequest& pending) const = 0;
    /// An allocation has ended.
    virtual void note_end(const Terms& /*terms*/, Time /*now*/) {}
};

std::unique_ptr<Order> make_order(OrderName name);

} // namespace allot::plugin
