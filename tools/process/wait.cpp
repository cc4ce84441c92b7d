#include "tools/process/wait.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <vector>

namespace allot::process {

Interrupt::Interrupt() : event_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")) {}

void Interrupt::raise() const {
    eventfd_write(event_.get(), 1);
}

void Interrupt::clear() const {
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
}

std::optional<std::size_t> wait_for_any(std::span<const int> descriptors, Timeout timeout,
                                        const Interrupt* interrupt) {
    std::vector<pollfd> watched;
    watched.reserve(descriptors.size() + 1);
    for (const int descriptor : descriptors)
        watched.push_back({descriptor, POLLIN});
    watched.push_back({interrupt != nullptr ? interrupt->descriptor() : -1, POLLIN});
    const int limit = timeout ? static_cast<int>(std::max<long>(timeout->count(), 0)) : -1;
    checked(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), limit)), "poll");
    if (watched.back().revents != 0)
        throw Interrupted{};
    const auto ready = std::ranges::find_if(watched, [](auto& one) { return one.revents != 0; });
    if (ready == watched.end())
        return std::nullopt;
    return ready - watched.begin();
}

void wait_until_writable(int descriptor) {
    pollfd writable{descriptor, POLLOUT};
    poll(&writable, 1, -1);
}

} // namespace allot::process
