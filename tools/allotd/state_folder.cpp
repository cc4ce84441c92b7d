#include "tools/allotd/state_folder.hpp"

#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/secret/secret.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/sha2.h>
#include <sys/stat.h>

#include <array>
#include <cstdint>

namespace allot::allotd {

namespace fs = std::filesystem;

StateFolder::StateFolder(const rendezvous::RuntimeFolder& runtime) {
    const fs::path home =
        process::variable(rendezvous::runtime_variable).empty() ? process::state_home() : "";
    path_ = fs::absolute(home.empty() ? fs::path(runtime.path("")) : home / "allot");
    if (home.empty())
        return;
    std::error_code shows_below;
    fs::create_directories(home, shows_below);
    mkdir(path_.c_str(), S_IRWXU);
    if (!process::is_own_folder(path_, S_IWGRP | S_IWOTH))
        throw std::runtime_error(fmt::format("{} must be a folder of yours that no one else can "
                                             "write to; or set XDG_STATE_HOME",
                                             path_.string()));
}

std::string StateFolder::secret_file() const {
    const fs::path file = path_ / "secret";
    if (!fs::exists(file))
        process::replace_file(file, secret::make_secret() + "\n", S_IRUSR | S_IWUSR);
    return file;
}

std::string StateFolder::stem_for(const std::string& name, const std::string& identity) const {
    constexpr std::size_t longest_name = 100;
    std::array<std::uint8_t, 6> digest{};
    sha256_ctx hash{};
    sha256_init(&hash);
    sha256_update(&hash, identity.size(), reinterpret_cast<const std::uint8_t*>(identity.data()));
    sha256_digest(&hash, digest.size(), digest.data());
    return path_ / fmt::format("{}-{:02x}", name.substr(0, longest_name), fmt::join(digest, ""));
}

} // namespace allot::allotd
