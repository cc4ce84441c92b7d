#pragma once

#include "tools/process/descriptor.hpp"

#include <string>
#include <string_view>

// The files by which a user's commands find their allotd.

namespace allot::rendezvous {

inline constexpr const char* runtime_variable = "ALLOT_RUNTIME_DIR";

/// A folder for one user alone: $ALLOT_RUNTIME_DIR, $XDG_RUNTIME_DIR/allot or /tmp/allot-UID.
class RuntimeFolder {
public:
    /// Makes it if it is absent. Throws if it is another user's, or open to others.
    RuntimeFolder();
    /// For those who only look for a server, and may be unable to make the folder.
    static bool has_server();

    std::string path(std::string_view name) const;
    std::string uri_file() const { return path("uri"); }
    std::string key_file() const { return path("key"); }

    /// Makes this process the folder's allotd for as long as the result is open. The result is not
    /// open if there is one already.
    process::Descriptor claim() const;
    /// Tells a live allotd from the files of a killed one, whose port may have passed to another.
    bool is_claimed() const;
    /// False for the folder of a private server, which is no allotd.
    bool was_ever_claimed() const;

private:
    std::string path_;
};

} // namespace allot::rendezvous
