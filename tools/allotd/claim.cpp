#include "tools/allotd/claim.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot::allotd {

Claim::Claim(const std::string& path, const std::string& what) : link_(path + ".host") {
    try {
        lock_ = process::open_file(path + ".lock", O_RDWR | O_CREAT);
        struct flock whole = {.l_type = F_WRLCK};
        const int locked = fcntl(lock_.get(), F_OFD_SETLK, &whole);
        if (locked < 0 && (errno == EAGAIN || errno == EACCES))
            throw InputError(what + " is in use by another allotd");
        process::checked(locked, path + ".lock");

        const std::string here = own_host_name();
        if (symlink(here.c_str(), link_.c_str()) < 0 && errno != EEXIST)
            process::checked(-1, link_);
        if (const std::string holder = std::filesystem::read_symlink(link_); holder != here)
            throw InputError(fmt::format("{} is in use by an allotd on {}; if that has died, "
                                         "remove {}",
                                         what, quote(holder), link_));
    } catch (const std::system_error& error) {
        throw InputError(fmt::format("cannot claim {}: {}", what, error.what()));
    }
}

Claim::~Claim() {
    unlink(link_.c_str());
}

} // namespace allot::allotd
