#pragma once

#include "tools/process/descriptor.hpp"

#include <cstdlib>
#include <filesystem>

namespace allot::batch {

/// A new folder for this user alone, which is removed with all that is in it.
class TemporaryFolder {
public:
    /// Its path is `prefix` and some random letters.
    explicit TemporaryFolder(const std::string& prefix) : path_(prefix + "XXXXXX") {
        process::checked(mkdtemp(path_.data()) != nullptr ? 0 : -1, "cannot make " + path_);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

} // namespace allot::batch
