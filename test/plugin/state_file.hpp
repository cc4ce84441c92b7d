#pragma once

#include "plugin/store/store.hpp"
#include "test/plugin/rig.hpp"

#include <string>

namespace allot::plugin {

/// A state file in a scratch folder, written as the plugin's thread would write it.
class StateFile {
public:
    std::string path() const { return folder_.path("state"); }

    /// Returns what was written.
    Changes save(Rig& rig) {
        Changes changes = rig.scheduler().saves().begin();
        Store(path()).save(changes);
        rig.scheduler().saves().confirm();
        return changes;
    }
    Snapshot load() const { return Store(path()).load(); }
    Snapshot save_and_load(Rig& rig) {
        save(rig);
        return load();
    }

private:
    test::ScratchFolder folder_;
};

inline std::string edited(std::string text, const std::string& from, const std::string& to) {
    return text.replace(text.find(from), from.size(), to);
}

} // namespace allot::plugin
