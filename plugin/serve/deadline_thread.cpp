#include "plugin/serve/deadline_thread.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// Between two slices of backfill, so that callers get the lock.
constexpr std::chrono::milliseconds pause_between_slices{1};
/// The longest sleep before a deadline, in seconds, in case the system's clock is set meanwhile.
constexpr double longest_sleep = 10;

} // namespace

Time DeadlineThread::next_deadline() const {
    if (shared().has_hosts_clock())
        return never;
    return std::min(shared().scheduler().next_deadline(), shared().growth().next_deadline());
}

bool DeadlineThread::has_work() {
    const Time wanted = shared().scheduler().has_backfill() ? -never : next_deadline();
    if (wanted >= asleep_until_)
        return false;
    asleep_until_ = -never;
    return true;
}

void DeadlineThread::take_turn(Lock& lock) {
    Scheduler& scheduler = shared().scheduler();
    if (scheduler.has_backfill()) {
        signal().wait_for(lock, pause_between_slices);
    } else if (next_deadline() == never) {
        asleep_until_ = never;
        signal().wait(lock);
    } else {
        const Time from = shared().now();
        asleep_until_ = std::clamp(next_deadline(), from, from + longest_sleep);
        signal().wait_for(lock, std::chrono::duration<double>(asleep_until_ - from));
    }
    asleep_until_ = -never;
    if (shared().is_stopped())
        return;
    scheduler.tick(shared().now());
    scheduler.backfill();
    shared().growth().tick();
}

} // namespace allot::plugin
