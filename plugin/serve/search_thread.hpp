#pragma once

#include "plugin/serve/background_thread.hpp"

namespace allot::plugin {

/// Runs hard searches, without the lock, on a copy of what is held.
class SearchThread final : public BackgroundThread {
public:
    using BackgroundThread::BackgroundThread;

private:
    bool has_work() override { return shared().scheduler().queue().has_search(); }

    void take_turn(Lock& lock) override {
        signal().wait(lock, [&] { return shared().is_stopped() || has_work(); });
        if (shared().is_stopped())
            return;
        Scheduler& scheduler = shared().scheduler();
        BackgroundSearch search = scheduler.queue().take_search();
        lock.unlock();
        search.run();
        lock.lock();
        if (shared().is_stopped())
            return;
        scheduler.tick(shared().now());
        scheduler.queue().finish(std::move(search));
    }
};

} // namespace allot::plugin
