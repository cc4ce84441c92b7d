#include "tools/batch/launcher_daemons.hpp"

#include "tools/rendezvous/runtime.hpp"

#include <sys/file.h>

#include <algorithm>
#include <thread>

namespace allot::batch {
namespace {

process::Descriptor hold_lock(const std::string& name) {
    process::Descriptor lock =
        process::open_file(rendezvous::RuntimeFolder().path(name), O_RDONLY | O_CREAT);
    process::checked(flock(lock.get(), LOCK_SH), "flock");
    return lock;
}

bool is_locked(const std::string& name) {
    const process::Descriptor lock(
        open(rendezvous::RuntimeFolder().path(name).c_str(), O_RDONLY | O_CLOEXEC));
    return lock.is_open() && flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
}

} // namespace

process::Descriptor record_daemon(const std::string& host) {
    return hold_lock("daemon-on-" + host);
}

process::Descriptor bar_from_joining(const std::string& host) {
    return hold_lock("barred-" + host);
}

bool is_barred(const std::string& host) {
    return is_locked("barred-" + host);
}

void let_daemons_report(const std::set<std::string>& hosts) {
    if (std::ranges::any_of(hosts, [](auto& host) { return is_locked("daemon-on-" + host); }))
        std::this_thread::sleep_for(time_for_daemon_to_report);
}

} // namespace allot::batch
