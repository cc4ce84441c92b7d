#include "tools/batch/launcher_daemons.hpp"

#include "tools/host/runtime.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>
#include <thread>

namespace allot::batch {
namespace {

namespace fs = std::filesystem;

std::string excuse_of(const std::string& host) {
    return host::RuntimeFolder().path("excused-" + host);
}

process::Descriptor hold_lock(const std::string& name) {
    process::Descriptor lock =
        process::open_file(host::RuntimeFolder().path(name), O_RDONLY | O_CREAT);
    process::checked(flock(lock.get(), LOCK_SH), "flock");
    return lock;
}

bool is_locked(const std::string& name) {
    const process::Descriptor lock(
        open(host::RuntimeFolder().path(name).c_str(), O_RDONLY | O_CLOEXEC));
    return lock.is_open() && flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
}

} // namespace

process::Descriptor record_daemon(const std::string& host, pid_t mpirun, const std::string& rank) {
    const std::string link = host::RuntimeFolder().path(fmt::format("daemon-{}-{}", mpirun, rank));
    fs::remove(excuse_of(host));
    fs::remove(link);
    fs::create_symlink(excuse_of(host), link);
    return hold_lock("daemon-on-" + host);
}

process::Descriptor bar_from_joining(const std::string& host) {
    return hold_lock("barred-" + host);
}

bool is_barred(const std::string& host) {
    return is_locked("barred-" + host);
}

void excuse_daemons_on(const std::set<std::string>& hosts) {
    bool has_daemon = false;
    for (const std::string& host : hosts) {
        process::open_file(excuse_of(host), O_RDONLY | O_CREAT);
        has_daemon = has_daemon || is_locked("daemon-on-" + host);
    }
    // A daemon tells mpirun of its ranks' ends a moment after allot has heard of them, and gives no
    // sign of that. Killed sooner, it would leave mpirun waiting for those ranks for ever.
    if (has_daemon)
        std::this_thread::sleep_for(std::chrono::seconds{2});
}

bool is_excused(const std::string& host) {
    return fs::exists(excuse_of(host));
}

} // namespace allot::batch
