#pragma once

#include "tools/rendezvous/runtime.hpp"

#include <filesystem>
#include <string>

namespace allot::allotd {

/// Where a user's daemons keep what must outlive a logout: $ALLOT_RUNTIME_DIR,
/// $XDG_STATE_HOME/allot or ~/.local/state/allot. A user with no home gets the runtime folder.
class StateFolder {
public:
    /// Makes it if it is absent. Throws if it is another user's, or open to others.
    explicit StateFolder(const rendezvous::RuntimeFolder& runtime);

    std::string key_file() const { return path_ / "key"; }
    /// Makes it, with a random secret, if it is absent.
    std::string secret_file() const;
    /// What the names of the files for one set of resources start with. `identity` tells that set
    /// from all others, and `name` is for people.
    std::string stem_for(const std::string& name, const std::string& identity) const;

private:
    std::filesystem::path path_;
};

} // namespace allot::allotd
