#include "plugin/queue/order.hpp"

namespace allot::plugin {
namespace {

class FirstComeFirstServed final : public Order {
public:
    Time key(const PendingRequest&) const override { return 0; }
};

class ShortFirst final : public Order {
public:
    Time key(const PendingRequest& pending) const override {
        return pending.since + (pending.duration > 0 ? pending.duration : 86400);
    }
};

} // namespace

std::unique_ptr<Order> make_order(OrderName name) {
    if (name == OrderName::fifo)
        return std::make_unique<FirstComeFirstServed>();
    return std::make_unique<ShortFirst>();
}

} // namespace allot::plugin
