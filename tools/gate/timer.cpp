#include "tools/gate/timer.hpp"

#include <sys/timerfd.h>

namespace allot::gate {

Timer::Timer()
    : descriptor_(
          process::checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "cannot make a timer")) {}

void Timer::set(std::chrono::milliseconds delay) const {
    const itimerspec setting{.it_value = {delay.count() / 1000, delay.count() % 1000 * 1'000'000}};
    timerfd_settime(descriptor(), 0, &setting, nullptr);
}

} // namespace allot::gate
