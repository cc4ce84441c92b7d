#pragma once

#include "plugin/ledger/allocation.hpp"
#include "plugin/store/database.hpp"

namespace allot::plugin {

/// The state file, locked for as long as this lasts. One thread at a time may use it.
/// Everything here throws std::runtime_error, with a message that names the file.
class Store {
public:
    static constexpr int schema_version = 1;

    /// Makes the file if it is absent. One that is damaged, newer or foreign is left untouched.
    explicit Store(std::string path);

    Snapshot load();
    /// All or nothing, and on the disk when it returns.
    void save(const Changes& changes);

private:
    template <class Step>
    auto naming_the_file(std::string_view doing, Step step);
    void prepare();
    void write(const Changes& changes);

    std::string path_;
    Database database_;
};

} // namespace allot::plugin
