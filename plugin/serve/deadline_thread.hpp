#pragma once

#include "plugin/serve/background_thread.hpp"

namespace allot::plugin {

/// Acts on deadlines while nobody calls, and goes through a long queue a slice at a time.
class DeadlineThread final : public BackgroundThread {
public:
    using BackgroundThread::BackgroundThread;

private:
    bool has_work() override;
    void take_turn(Lock& lock) override;
    Time next_deadline() const;

    Time asleep_until_ = -never; ///< -never while it is awake, or has been woken
};

} // namespace allot::plugin
