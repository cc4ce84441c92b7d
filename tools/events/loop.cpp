#include "tools/events/loop.hpp"

#include "tools/process/signals.hpp"

#include <event2/event.h>

#include <algorithm>
#include <csignal>

namespace allot::events {

Watch::Watch(Loop& loop, int descriptor, For what, std::function<void()> callback)
    : loop_(loop), callback_(std::make_shared<std::function<void()>>(std::move(callback))) {
    const auto call = [](int /*descriptor*/, short /*events*/, void* self) noexcept {
        Loop& owner = static_cast<Watch*>(self)->loop_;
        const auto kept = static_cast<Watch*>(self)->callback_;
        owner.attempt(*kept);
    };
    constexpr std::array<short, 3> events{EV_READ | EV_PERSIST, EV_WRITE | EV_PERSIST, 0};
    event_ = event_new(loop.base_.get(), descriptor, events.at(static_cast<int>(what)), call, this);
    if (what != For::nothing)
        enable(true);
}

Watch::~Watch() {
    event_free(event_);
}

void Watch::enable(bool is_on) {
    if (is_on)
        process::checked(event_add(event_, nullptr), "cannot watch a descriptor");
    else
        event_del(event_);
}

void Watch::trigger() {
    event_active(event_, EV_READ, 0);
}

void Alarm::set(Seconds delay) {
    constexpr double a_century = 3e9;
    const auto micro = static_cast<std::int64_t>(std::clamp(delay.count(), 0.0, a_century) * 1e6);
    const timeval span{micro / 1'000'000, micro % 1'000'000};
    // Otherwise the delay would count from the start of this turn of the loop.
    event_base_update_cache_time(event_get_base(event_));
    event_add(event_, &span);
}

bool Alarm::is_set() const {
    return event_pending(event_, EV_TIMEOUT, nullptr) != 0;
}

Loop::Loop()
    : base_(event_base_new(), event_base_free),
      woken_(*this, wake_.descriptor(), Watch::For::reading, [this] { run_posted(); }) {}

void Loop::run() {
    event_base_dispatch(base_.get());
    if (failure_)
        std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Loop::stop() {
    event_base_loopbreak(base_.get());
}

void Loop::post(std::function<void()> work) {
    // So that work which throws does not take the rest with it.
    if (posted_.add([this, work = std::move(work)] { attempt(work); }))
        wake_.raise();
}

void Loop::attempt(const std::function<void()>& work) noexcept {
    try {
        work();
    } catch (...) {
        if (!failure_)
            failure_ = std::current_exception();
        stop();
    }
}

void Loop::run_posted() {
    wake_.clear();
    posted_.run_all();
}

bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

SignalWatch::SignalWatch(Loop& loop, std::initializer_list<int> numbers,
                         std::function<void(const signalfd_siginfo&)> callback)
    : callback_(std::move(callback)),
      signals_(process::signal_descriptor(process::block_signals(numbers))),
      watch_(loop, signals_.get(), Watch::For::reading, [this] { poll(); }) {}

void SignalWatch::poll() const {
    for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof signal) > 0;)
        callback_(signal);
}

} // namespace allot::events
