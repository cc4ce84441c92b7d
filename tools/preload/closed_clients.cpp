#include "tools/preload/closed_clients.hpp"

#include "tools/host/libpmix.hpp"

#include <netinet/in.h>
#include <poll.h>

#include <algorithm>
#include <filesystem>
#include <thread>
#include <vector>

namespace allot::preload {
namespace {

/// Clients connect from this host, and other daemons do not.
bool is_local_connection(int descriptor) {
    sockaddr_in own{};
    sockaddr_in peer{};
    socklen_t size = sizeof own;
    return getsockname(descriptor, reinterpret_cast<sockaddr*>(&own), &size) == 0 &&
           own.sin_family == AF_INET &&
           getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0 &&
           own.sin_addr.s_addr == peer.sin_addr.s_addr;
}

bool has_ended_client(std::vector<pollfd>& descriptors) {
    poll(descriptors.data(), descriptors.size(), 0);
    return std::ranges::any_of(descriptors, [](const pollfd& one) {
        return (one.revents & POLLRDHUP) != 0 && is_local_connection(one.fd);
    });
}

} // namespace

void await_closed_clients() {
    if (!host::libpmix_is_before(5))
        return;
    std::vector<pollfd> descriptors;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"})
        descriptors.push_back({std::stoi(entry.path().filename()), POLLRDHUP});
    for (int tries = 0; tries < 1000 && has_ended_client(descriptors); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

} // namespace allot::preload
