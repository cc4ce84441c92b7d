#include "plugin/queue/order.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

class FirstComeFirstServed final : public ServiceOrder {
public:
    Time key(const PendingRequest&) override { return 0; }
    double patience() const override { return never; }
};

/// The shortest time limit first. In arrival order a request may have to wait for the longest job
/// to end, so that is how long it may be overtaken here.
class ShortestFirst final : public ServiceOrder {
public:
    explicit ShortestFirst(double longest) : longest_(longest) {}

    Time key(const PendingRequest& pending) override {
        if (!pending.dry_run)
            longest_ = std::max(longest_, pending.duration);
        return pending.duration > 0 ? pending.duration : never;
    }

    double patience() const override {
        constexpr double hour = 3600;
        constexpr double week = 7 * 24 * hour;
        return std::clamp(longest_, hour, week);
    }

    double longest_limit() const override { return longest_; }

private:
    double longest_;
};

} // namespace

std::unique_ptr<ServiceOrder> make_order(OrderName name, double longest_limit) {
    if (name == OrderName::fifo)
        return std::make_unique<FirstComeFirstServed>();
    return std::make_unique<ShortestFirst>(longest_limit);
}

} // namespace allot::plugin
