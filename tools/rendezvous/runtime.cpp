#include "tools/rendezvous/runtime.hpp"

#include "tools/process/environment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdlib>

namespace allot::rendezvous {
namespace {

std::string runtime_path() {
    if (std::string chosen = process::variable(runtime_variable); !chosen.empty())
        return chosen;
    // su keeps the variable of the former user, whose folder is of no use.
    const std::string session = process::variable("XDG_RUNTIME_DIR");
    struct stat status {};
    if (stat(session.c_str(), &status) == 0 && status.st_uid == geteuid())
        return session + "/allot";
    return fmt::format("/tmp/allot-{}", geteuid());
}

} // namespace

RuntimeFolder::RuntimeFolder() : path_(runtime_path()) {
    if (mkdir(path_.c_str(), S_IRWXU) < 0 && errno != EEXIST)
        process::checked(-1, "cannot make " + path_);
    struct stat status {};
    process::checked(lstat(path_.c_str(), &status), path_);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        throw std::runtime_error(fmt::format(
            "{} must be a folder of yours that no one else can write to; or name another in {}",
            path_, runtime_variable));
}

bool RuntimeFolder::has_server() {
    return access(runtime_path().c_str(), F_OK) == 0 && RuntimeFolder().is_claimed();
}

std::string RuntimeFolder::path(std::string_view name) const {
    return fmt::format("{}/{}", path_, name);
}

process::Descriptor RuntimeFolder::claim() const {
    const std::string name = path("lock");
    process::Descriptor file(process::checked(
        open(name.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR), name));
    struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(file.get(), F_OFD_SETLK, &whole) < 0)
        return process::Descriptor();
    unlink(uri_file().c_str());
    return file;
}

bool RuntimeFolder::is_claimed() const {
    const process::Descriptor file(open(path("lock").c_str(), O_RDONLY | O_CLOEXEC));
    struct flock whole = {.l_type = F_RDLCK};
    return fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

bool RuntimeFolder::was_ever_claimed() const {
    return access(path("lock").c_str(), F_OK) == 0;
}

} // namespace allot::rendezvous
