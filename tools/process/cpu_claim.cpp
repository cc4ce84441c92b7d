#include "tools/process/cpu_claim.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>

namespace allot::process {
namespace {

sockaddr_un name_of(std::int64_t cpu, std::size_t server = 0) {
    return abstract_address(fmt::format("allot-cpu-{}-{}-{:x}", geteuid(), cpu, server));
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

} // namespace

IdSet allowed_cpus() {
    std::array<cpu_set_t, 16> sets{};
    IdSet cpus;
    checked(sched_getaffinity(0, sizeof sets, sets.data()), "sched_getaffinity");
    for (std::size_t cpu = 0; cpu < sets.size() * CPU_SETSIZE; ++cpu)
        if (CPU_ISSET_S(cpu, sizeof sets, sets.data()))
            cpus.add(static_cast<std::int64_t>(cpu));
    return cpus;
}

CpuClaim::CpuClaim(const IdSet& wanted, const std::string& server) : cpus_(wanted) {
    const std::size_t own = std::hash<std::string>{}(server) | 1;
    bool has_all = true;
    for (const std::int64_t cpu : wanted.ids())
        if (take(name_of(cpu, own), for_own_server_))
            has_all = take(name_of(cpu), for_all_) && has_all;
    if (has_all)
        return;
    const IdSet allowed = allowed_cpus();
    const auto is_spare = [&](std::int64_t cpu) {
        return !wanted.contains(cpu) && !is_taken(name_of(cpu));
    };
    if (std::ranges::none_of(allowed.ids(), is_spare))
        return;
    cpus_.add(allowed);
    for_all_.clear();
    for_own_server_.clear();
}

} // namespace allot::process
