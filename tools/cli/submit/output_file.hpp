#pragma once

#include "tools/process/descriptor.hpp"

namespace allot::cli {

/// The file for all that one attempt at a task prints. Each call throws std::system_error.
class OutputFile {
public:
    /// Makes its folder too. An earlier file of that name is kept, as NAME.~1~ and so on.
    explicit OutputFile(std::string path);

    void write(std::string_view data);
    /// NFS may report a full disk only here.
    void close();
    /// Empty if it has nothing that must reach the disk.
    std::string path_to_sync() const { return is_empty_ ? "" : path_; }

private:
    std::string path_;
    process::Descriptor file_;
    bool is_empty_ = true;
};

} // namespace allot::cli
