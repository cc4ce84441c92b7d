#include "tools/process/signals.hpp"

namespace allot::process {

Signals::Signals(std::initializer_list<int> numbers) {
    sigemptyset(&blocked_);
    for (const int number : numbers)
        sigaddset(&blocked_, number);
    pthread_sigmask(SIG_BLOCK, &blocked_, nullptr);
}

siginfo_t Signals::wait() const {
    siginfo_t signal{};
    while (sigwaitinfo(&blocked_, &signal) < 0) {
        // Being stopped and continued interrupts the call.
    }
    return signal;
}

std::optional<siginfo_t> Signals::wait_for(std::chrono::milliseconds limit) const {
    const timespec span{limit.count() / 1000, limit.count() % 1000 * 1'000'000};
    siginfo_t signal{};
    if (sigtimedwait(&blocked_, &signal, &span) < 0)
        return std::nullopt;
    return signal;
}

} // namespace allot::process
