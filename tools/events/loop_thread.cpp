#include "tools/events/loop_thread.hpp"

#include <future>

namespace allot::events {

LoopThread::LoopThread(Loop& loop, std::function<void(const std::exception&)> on_fault)
    : loop_(loop), on_fault_(std::move(on_fault)), thread_([this] { run(); }) {}

void LoopThread::call(const std::function<void()>& work) {
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    std::future<void> done = task->get_future();
    loop_.post([task] { (*task)(); });
    done.get();
}

void LoopThread::stop(std::function<void()> last_work) {
    if (!thread_.joinable())
        return;
    loop_.post([&] {
        last_work_ = std::move(last_work);
        loop_.stop();
    });
    thread_.join();
}

void LoopThread::run() {
    while (!last_work_) {
        try {
            loop_.run();
        } catch (const std::exception& fault) {
            on_fault_(fault);
        }
    }
    last_work_();
}

} // namespace allot::events
