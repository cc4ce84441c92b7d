#pragma once

#include "plugin/queue/order.hpp"
#include "plugin/queue/rules.hpp"

namespace allot::plugin {

/// Gives an arriving request its terms and its place in the order of service.
class Arrivals {
public:
    Arrivals(const Rules& rules, std::unique_ptr<ServiceOrder> order)
        : rules_(rules), order_(std::move(order)) {}

    /// Throws Refusal.
    void admit(PendingRequest& pending);
    /// One that has waited before keeps its place.
    void give_place(PendingRequest& pending);

    const ServiceOrder& order() const { return *order_; }

private:
    const Rules& rules_;
    const std::unique_ptr<ServiceOrder> order_;
    std::uint64_t count_ = 0;
};

} // namespace allot::plugin
