#include "plugin/queue/arrivals.hpp"

namespace allot::plugin {

void Arrivals::admit(PendingRequest& pending) {
    rules_.apply(pending);
    give_place(pending);
}

void Arrivals::give_place(PendingRequest& pending) {
    if (pending.place.arrival == 0) {
        // A request with a begin time is never promoted, so nobody may pass it in the first place.
        const Time key = order_->key(pending);
        pending.place = {0, pending.is_advance() ? 0 : key, ++count_};
    }
    pending.place.minus_priority = -pending.priority;
}

} // namespace allot::plugin
