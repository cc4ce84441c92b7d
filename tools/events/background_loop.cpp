#include "tools/events/background_loop.hpp"

namespace allot::events {

void BackgroundLoop::run_after(Seconds delay, std::function<void()> work) {
    using Clock = std::chrono::steady_clock;
    const std::scoped_lock lock{mutex_};
    if (is_stopped_)
        return;
    if (!thread_)
        thread_.emplace(loop_.emplace(), on_fault_);
    loop_->post([this, delay, due = Clock::now() + delay, work = std::move(work)] {
        if (delay > Seconds::zero())
            set_alarm(due - Clock::now(), work);
        else
            run(work);
    });
}

void BackgroundLoop::stop() {
    std::unique_lock lock{mutex_};
    is_stopped_ = true;
    lock.unlock();
    thread_.reset();
}

void BackgroundLoop::set_alarm(Seconds delay, std::function<void()> work) {
    const auto alarm = alarms_.emplace(alarms_.end());
    alarm->emplace(*loop_, [this, alarm, work = std::move(work)] {
        alarms_.erase(alarm);
        run(work);
    });
    (*alarm)->set(delay);
}

void BackgroundLoop::run(const std::function<void()>& work) const {
    if (!is_stopped_)
        work();
}

} // namespace allot::events
