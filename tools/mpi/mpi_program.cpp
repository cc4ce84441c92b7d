#include "tools/mpi/mpi_program.hpp"

#include "tools/host/process.hpp"
#include "tools/process/environment.hpp"

#include <link.h>

#include <array>
#include <cstring>
#include <fstream>

namespace allot::mpi {
namespace {

/// Zeros, if the file is too short.
template <class Record>
Record record_at(std::istream& file, std::uint64_t offset) {
    Record record{};
    file.seekg(static_cast<std::streamoff>(offset));
    return file.read(reinterpret_cast<char*>(&record), sizeof record) ? record : Record{};
}

bool needs_mpi(std::istream& file, const ElfW(Shdr) & dynamic, const ElfW(Shdr) & names) {
    constexpr std::string_view mpi = "libmpi";
    for (std::uint64_t at = 0; file && at < dynamic.sh_size; at += sizeof(ElfW(Dyn))) {
        const auto entry = record_at<ElfW(Dyn)>(file, dynamic.sh_offset + at);
        if (entry.d_tag != DT_NEEDED)
            continue;
        const auto name =
            record_at<std::array<char, mpi.size()>>(file, names.sh_offset + entry.d_un.d_val);
        if (std::string_view{name.data(), name.size()} == mpi)
            return true;
    }
    return false;
}

} // namespace

bool is_mpi_program(const std::string& program) {
    std::ifstream file{process::find_program(program, host::variable("PATH")), std::ios::binary};
    const auto header = record_at<ElfW(Ehdr)>(file, 0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const auto section = [&](std::uint64_t index) {
        return record_at<ElfW(Shdr)>(file, header.e_shoff + index * header.e_shentsize);
    };
    for (std::uint64_t index = 0; index < header.e_shnum; ++index)
        if (const auto dynamic = section(index); dynamic.sh_type == SHT_DYNAMIC)
            return needs_mpi(file, dynamic, section(dynamic.sh_link));
    return false;
}

} // namespace allot::mpi
