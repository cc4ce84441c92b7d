#include "tools/batch/launcher_daemons.hpp"

#include "tools/host/runtime.hpp"

#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>

namespace allot::batch {
namespace {

namespace fs = std::filesystem;

std::string excuse_of(const std::string& host) {
    return host::RuntimeFolder().path("excused-" + host);
}

std::string lock_of(const std::string& host) {
    return host::RuntimeFolder().path("daemon-on-" + host);
}

} // namespace

void record_daemon(const std::string& host, pid_t mpirun, const std::string& rank) {
    const std::string link = host::RuntimeFolder().path(fmt::format("daemon-{}-{}", mpirun, rank));
    fs::remove(excuse_of(host));
    fs::remove(link);
    fs::create_symlink(excuse_of(host), link);
}

process::Descriptor bar_from_joining(const std::string& host) {
    process::Descriptor lock = process::open_file(lock_of(host), O_RDONLY | O_CREAT);
    process::checked(flock(lock.get(), LOCK_SH), "flock");
    return lock;
}

bool is_barred(const std::string& host) {
    const process::Descriptor lock(open(lock_of(host).c_str(), O_RDONLY | O_CLOEXEC));
    return lock.is_open() && flock(lock.get(), LOCK_EX | LOCK_NB) != 0;
}

void excuse_daemons_on(const std::string& host) {
    process::open_file(excuse_of(host), O_RDONLY | O_CREAT);
}

bool is_excused(const std::string& host) {
    return fs::exists(excuse_of(host));
}

} // namespace allot::batch
