#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/wire/messages.hpp"

namespace allot::cli {

/// One stream of a task, kept until it can be printed in one piece. A long one waits in a temporary
/// file. Each call throws std::system_error.
class HeldOutput {
public:
    void add(std::string_view data);
    bool is_empty() const { return latest_.empty() && !file_.is_open(); }
    void print(wire::Stream stream) const;

private:
    process::Descriptor file_;
    std::string latest_;
};

} // namespace allot::cli
