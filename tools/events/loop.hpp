#pragma once

#include "tools/events/work_queue.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/process/wait.hpp"

#include <sys/signalfd.h>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>

struct event;
struct event_base;

// libevent, as C++. All but Loop::post is for the thread that runs the loop. A callback may destroy
// the object that called it.

namespace allot::events {

class Loop;

using Seconds = std::chrono::duration<double>;

/// Calls back when a descriptor is ready. Destroy it before the descriptor is closed.
class Watch {
public:
    enum class For : std::uint8_t { reading, writing, nothing };

    /// It starts enabled.
    Watch(Loop& loop, int descriptor, For what, std::function<void()> callback);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    void enable(bool is_on);
    /// Calls back soon, ready or not.
    void trigger();

protected:
    event* event_;

private:
    Loop& loop_;
    std::shared_ptr<std::function<void()>> callback_;
};

/// Calls back once, some time after it is set.
class Alarm : private Watch {
public:
    Alarm(Loop& loop, std::function<void()> callback)
        : Watch(loop, -1, For::nothing, std::move(callback)) {}

    /// Replaces the earlier setting.
    void set(Seconds delay);
    void cancel() { enable(false); }
    bool is_set() const;
};

class Loop {
public:
    Loop();

    /// Returns after `stop`. Throws what a callback has thrown.
    void run();
    void stop();
    /// Any thread may call. The work runs in the order of the calls.
    void post(std::function<void()> work);

private:
    friend class Watch;

    void attempt(const std::function<void()>& work) noexcept;
    void run_posted();

    std::unique_ptr<event_base, void (*)(event_base*)> base_;
    std::exception_ptr failure_;
    WorkQueue posted_;
    process::Interrupt wake_;
    Watch woken_;
};

/// Whether this process was told to ignore it, as by nohup.
bool is_ignored(int signal);

/// Blocks signals for good, and calls back for each. Make it before any thread that could get them.
class SignalWatch {
public:
    SignalWatch(Loop& loop, std::initializer_list<int> numbers,
                std::function<void(const signalfd_siginfo&)> callback);

    /// Calls back now for those that have arrived.
    void poll() const;

private:
    std::function<void(const signalfd_siginfo&)> callback_;
    process::Descriptor signals_;
    Watch watch_;
};

} // namespace allot::events
