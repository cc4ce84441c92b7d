#include "tools/process/cpu_claim.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/un.h>

#include <array>

namespace allot::process {
namespace {

/// A name of the abstract namespace leaves no file, and goes when its holder dies. Returns false if
/// somebody else has it.
bool claim(std::int64_t cpu, std::vector<Descriptor>& names) {
    sockaddr_un address{AF_UNIX};
    fmt::format_to(&address.sun_path[1], "allot-cpu-{}-{}", geteuid(), cpu);
    Descriptor name{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    if (bind(name.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return errno != EADDRINUSE;
    names.push_back(std::move(name));
    return true;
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

CpuClaim::CpuClaim(const IdSet& wanted) : cpus_(wanted) {
    bool has_all = true;
    for (const auto [first, last] : wanted.ranges())
        for (std::int64_t cpu = first; cpu <= last; ++cpu)
            has_all = claim(cpu, names_) && has_all;
    if (has_all)
        return;
    const IdSet allowed = allowed_cpus();
    for (const auto [first, last] : allowed.ranges()) {
        for (std::int64_t cpu = first; cpu <= last; ++cpu) {
            if (std::vector<Descriptor> trial; !wanted.contains(cpu) && claim(cpu, trial)) {
                cpus_.add(allowed);
                names_.clear();
                return;
            }
        }
    }
}

} // namespace allot::process
