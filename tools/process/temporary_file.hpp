#pragma once

#include "tools/process/descriptor.hpp"

#include <cstdlib>
#include <filesystem>

namespace allot::process {

/// A file in $TMPDIR that has no name, and so goes when it is closed. Throws std::system_error.
inline Descriptor temporary_file() {
    std::string path = std::filesystem::temp_directory_path() / "allot-XXXXXX";
    Descriptor file{checked(mkostemp(path.data(), O_CLOEXEC), "cannot make " + path)};
    unlink(path.c_str());
    return file;
}

} // namespace allot::process
