#include "tools/mpi/family.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/mpi/launcher.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace allot::mpi {
namespace {

namespace fs = std::filesystem;
using process::Words;

/// A program on the PATH. One that is no ELF file has no sections.
struct ElfFile {
    explicit ElfFile(const std::string& program)
        : file{process::find_program(program, process::variable("PATH")), std::ios::binary},
          header(record_at<ElfW(Ehdr)>(0)) {
        if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
            for (std::uint64_t index = 0; index < header.e_shnum; ++index)
                sections.push_back(
                    record_at<ElfW(Shdr)>(header.e_shoff + index * header.e_shentsize));
    }

    /// Zeros, if the file is too short.
    template <class Record>
    Record record_at(std::uint64_t offset) {
        Record record{};
        file.seekg(static_cast<std::streamoff>(offset));
        return file.read(reinterpret_cast<char*>(&record), sizeof record) ? record : Record{};
    }

    std::string name_at(std::size_t table, std::uint64_t offset) {
        std::string name;
        if (table < sections.size())
            std::getline(
                file.seekg(static_cast<std::streamoff>(sections[table].sh_offset + offset)), name,
                '\0');
        return name;
    }

    std::ifstream file;
    ElfW(Ehdr) header;
    std::vector<ElfW(Shdr)> sections;
};

/// Both families name their libraries libmpi and so on, and keep to one number for them.
Family family_of_library(std::string_view name) {
    if (!name.starts_with("libmpi"))
        return Family::none;
    if (name.ends_with(".so.12") || name.starts_with("libmpich"))
        return Family::mpich;
    return name.ends_with(".so.40") ? Family::open_mpi : Family::unknown;
}

Family family_needed(ElfFile& elf, const ElfW(Shdr) & dynamic) {
    Family family = Family::none;
    for (std::uint64_t at = 0; elf.file && at < dynamic.sh_size; at += sizeof(ElfW(Dyn))) {
        const auto entry = elf.record_at<ElfW(Dyn)>(dynamic.sh_offset + at);
        if (entry.d_tag != DT_NEEDED)
            continue;
        if (const Family found = family_of_library(elf.name_at(dynamic.sh_link, entry.d_un.d_val));
            found != Family::none && (family == Family::none || family == Family::unknown))
            family = found;
    }
    return family;
}

/// With its links followed. Empty if there is none.
fs::path real_path_of(const std::string& program) {
    std::error_code absent;
    return fs::canonical(process::find_program(program, process::variable("PATH")), absent);
}

const char* name_of(Family family) {
    return family == Family::mpich ? "MPICH" : "Open MPI";
}

/// Debian has each family's launcher under a name of its own too.
std::string launcher_of(Family family) {
    for (const char* name : {"mpirun", "mpiexec", "mpiexec.hydra", "mpirun.openmpi"})
        if (family_of_launcher(name) == family)
            return name;
    return family == Family::mpich ? "mpiexec.hydra" : "mpirun";
}

} // namespace

Family family_of_program(const std::string& program) {
    ElfFile file{program};
    for (const auto& dynamic : file.sections)
        if (dynamic.sh_type == SHT_DYNAMIC && dynamic.sh_link < file.sections.size())
            return family_needed(file, dynamic);
    return Family::none;
}

bool is_malleable(const std::string& program) {
    ElfFile file{program};
    return std::ranges::any_of(file.sections, [&](const auto& section) {
        return file.name_at(file.header.e_shstrndx, section.sh_name) == ".allot_mpi";
    });
}

Family family_of_launcher(const std::string& launcher) {
    if (batch::system_of_launcher(launcher) != nullptr)
        return Family::none;
    const fs::path path = real_path_of(launcher);
    if (path.empty())
        return Family::unknown;
    if (path.filename() == "orterun" || fs::exists(path.parent_path() / "prte_info"))
        return path.filename() == "mpiexec.hydra" ? Family::mpich : Family::open_mpi;
    // Intel's mpirun is a script beside its Hydra.
    return fs::exists(path.parent_path() / "mpiexec.hydra") ? Family::mpich : Family::open_mpi;
}

bool is_hydra(const std::string& program) {
    return fs::path(program).filename().native().starts_with("mpi") &&
           family_of_launcher(program) == Family::mpich;
}

/// srun starts an MPI program only with the --mpi that its site needs, so it is never the default.
void choose_launcher(wire::Submit& task, Family program) {
    const Words named = std::exchange(task.launcher, {});
    if (named == Words{"fork"} || (named.empty() && program == Family::none))
        return;
    task.launches_one_rank = !named.empty();
    const batch::System* system = batch::system_of_job();
    if (!named.empty())
        task.launcher = named;
    else if (system != nullptr && !system->is_known_to_mpirun())
        task.launcher = {system->names().launcher};
    else
        task.launcher = {program == Family::unknown ? "mpirun" : launcher_of(program)};

    std::string& launcher = task.launcher.front();
    check_launcher(launcher);
    const Family family = family_of_launcher(launcher);
    const auto is_known = [](Family one) {
        return one == Family::mpich || one == Family::open_mpi;
    };
    if (!named.empty() && is_known(family) && is_known(program) && family != program)
        throw InputError(fmt::format("the program is linked to {}, but {} is {}'s",
                                     name_of(program), quote(launcher), name_of(family)));
    // The dispatcher, whose PATH may be another, tells launchers apart by their names.
    if (family == Family::mpich)
        launcher = real_path_of(launcher).replace_filename("mpiexec.hydra");
}

} // namespace allot::mpi
