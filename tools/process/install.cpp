#include "tools/process/install.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>

namespace allot::process {
namespace {

namespace fs = std::filesystem;

/// The program, or the shared library, that this file was linked into.
fs::path own_file() {
    Dl_info symbol{};
    link_map* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object),
            RTLD_DL_LINKMAP);
    return fs::canonical(*object->l_name != '\0' ? object->l_name : "/proc/self/exe");
}

} // namespace

std::string installed_library(const std::string& name) {
    const fs::path here = own_file().parent_path();
    const fs::path installed = here / fs::path(ALLOT_PKGLIBDIR).lexically_relative(ALLOT_BINDIR);
    for (const fs::path& folder : {here, here / ".libs", installed, fs::path(ALLOT_PKGLIBDIR)}) {
        std::error_code unreadable;
        if (fs::exists(folder / name, unreadable))
            return fs::canonical(folder / name);
    }
    throw std::runtime_error(
        fmt::format("cannot find {} in {}", name, installed.lexically_normal().string()));
}

} // namespace allot::process
