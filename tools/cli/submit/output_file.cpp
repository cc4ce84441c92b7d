#include "tools/cli/submit/output_file.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot::cli {

namespace fs = std::filesystem;

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    constexpr int flags = O_WRONLY | O_CREAT;
    constexpr mode_t mode = 0666;
    file_ = process::Descriptor{open(path_.c_str(), flags | O_EXCL | O_CLOEXEC, mode)};
    if (file_.is_open())
        return;
    if (errno == ENOENT)
        fs::create_directories(fs::absolute(path_).parent_path());
    if (fs::is_regular_file(path_) && !fs::is_empty(path_)) {
        int version = 1;
        while (fs::exists(fmt::format("{}.~{}~", path_, version)))
            ++version;
        fs::rename(path_, fmt::format("{}.~{}~", path_, version));
    }
    file_ = process::open_file(path_, flags, mode);
}

void OutputFile::write(std::string_view data) {
    is_empty_ = false;
    process::write_all(file_.get(), data, "cannot write " + path_);
}

void OutputFile::close() {
    process::checked(::close(file_.release()), "cannot write " + path_);
}

} // namespace allot::cli
