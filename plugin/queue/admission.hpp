#pragma once

#include "plugin/queue/order.hpp"
#include "plugin/queue/rules.hpp"

namespace allot::plugin {

/// Gives an arriving request its terms and its place in the order of service.
class Admission {
public:
    Admission(const Rules& rules, std::unique_ptr<Order> order)
        : rules_(rules), order_(std::move(order)) {}

    /// Throws Refusal.
    void admit(PendingRequest& pending);
    /// One that has waited before keeps its place.
    void give_place(PendingRequest& pending);

    const Order& order() const { return *order_; }

private:
    const Rules& rules_;
    const std::unique_ptr<Order> order_;
    std::uint64_t arrivals_ = 0;
};

} // namespace allot::plugin
