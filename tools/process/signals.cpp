#include "tools/process/signals.hpp"

#include <sys/signalfd.h>

namespace allot::process {

sigset_t signal_set(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers)
        sigaddset(&set, number);
    return set;
}

sigset_t block_signals(std::initializer_list<int> numbers) {
    const sigset_t set = signal_set(numbers);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return set;
}

sigset_t block_all_signals() {
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    return former;
}

void block_only(const sigset_t& signals) {
    pthread_sigmask(SIG_SETMASK, &signals, nullptr);
}

Descriptor signal_descriptor(const sigset_t& signals) {
    return Descriptor{checked(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")};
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
