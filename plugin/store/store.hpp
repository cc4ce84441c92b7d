#pragma once

#include "plugin/ledger/snapshot.hpp"
#include "plugin/store/sqlite.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace allot::plugin {

/// The state file, locked for as long as this lasts. One thread at a time may use it.
/// Everything here throws std::runtime_error, with a message that names the file.
class Store {
public:
    /// Makes the file if it is absent, and upgrades one that an older release wrote. One that is
    /// damaged, newer or another program's is left untouched.
    explicit Store(std::string path);

    Snapshot load();
    /// All or nothing, and on the disk when it returns.
    void save(const Changes& changes);

private:
    template <class Step>
    auto naming_the_file(std::string_view doing, Step step);
    void prepare();

    std::string path_;
    std::optional<sqlite::Database> database_;
};

} // namespace allot::plugin
