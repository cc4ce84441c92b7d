#include "tools/process/cpu_claim.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/un.h>

#include <array>

namespace allot::process {
namespace {

/// A name of the abstract namespace leaves no file, and goes when its holder dies.
sockaddr_un name_of(std::int64_t cpu, std::size_t server = 0) {
    sockaddr_un address{AF_UNIX};
    fmt::format_to(&address.sun_path[1], "allot-cpu-{}-{}-{:x}", geteuid(), cpu, server);
    return address;
}

/// Returns false if somebody else has the name.
bool take(const sockaddr_un& address, std::vector<Descriptor>& names) {
    Descriptor name{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    if (bind(name.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return errno != EADDRINUSE;
    names.push_back(std::move(name));
    return true;
}

bool is_taken(const sockaddr_un& address) {
    const Descriptor probe{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

IdSet allowed_cpus() {
    std::array<cpu_set_t, 16> sets{};
    IdSet cpus;
    checked(sched_getaffinity(0, sizeof sets, sets.data()), "sched_getaffinity");
    for (std::size_t cpu = 0; cpu < sets.size() * CPU_SETSIZE; ++cpu)
        if (CPU_ISSET_S(cpu, sizeof sets, sets.data()))
            cpus.add(static_cast<std::int64_t>(cpu));
    return cpus;
}

} // namespace

CpuClaim::CpuClaim(const IdSet& wanted, const std::string& server) : cpus_(wanted) {
    const std::size_t own = std::hash<std::string>{}(server) | 1;
    bool has_all = true;
    for (const auto [first, last] : wanted.ranges())
        for (std::int64_t cpu = first; cpu <= last; ++cpu)
            if (take(name_of(cpu, own), for_own_server_))
                has_all = take(name_of(cpu), for_all_) && has_all;
    if (has_all)
        return;
    const IdSet allowed = allowed_cpus();
    for (const auto [first, last] : allowed.ranges()) {
        for (std::int64_t cpu = first; cpu <= last; ++cpu) {
            if (!wanted.contains(cpu) && !is_taken(name_of(cpu))) {
                cpus_.add(allowed);
                for_all_.clear();
                for_own_server_.clear();
                return;
            }
        }
    }
}

} // namespace allot::process
