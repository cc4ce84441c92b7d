#include "tools/mpi/version.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/subprocess.hpp"

#include <algorithm>
#include <filesystem>

namespace allot::mpi {

std::optional<LauncherVersion> version_of(const std::string& launcher) {
    const std::string text = batch::run({launcher, "--version"}, process::own_environment());
    for (const std::string_view product : {"(Open MPI) ", "(OpenRTE) ", "(PRRTE) "}) {
        if (const std::size_t at = text.find(product); at != std::string::npos) {
            std::string_view rest = std::string_view{text}.substr(at + product.size());
            return LauncherVersion{product == "(PRRTE) ", std::string{trim(take_line(rest))}};
        }
    }
    return std::nullopt;
}

bool survives_lost_daemons(const std::string& launcher) {
    // A script of the user's must not be run just to learn a version.
    const std::string name = std::filesystem::path(launcher).filename();
    const bool is_launcher = std::ranges::any_of(
        std::array{"mpirun", "mpiexec", "orterun", "prte", "prterun"},
        [&](const std::string& known) { return name == known || name == known + ".openmpi"; });
    try {
        const std::optional<LauncherVersion> version =
            version_of(is_launcher ? launcher : "mpirun");
        if (!version)
            return false;
        const std::string& number = version->number;
        return version->is_prrte ? number.starts_with("3.0.")
                                 : number.starts_with("4.1.") || number.starts_with("5.0.");
    } catch (const std::runtime_error&) {
        return false;
    }
}

} // namespace allot::mpi
