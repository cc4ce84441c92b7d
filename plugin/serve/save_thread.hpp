#pragma once

#include "plugin/serve/background_thread.hpp"
#include "plugin/store/store.hpp"

namespace allot::plugin {

/// Writes changes to the state file, without the lock, and then sends the replies that waited for
/// that. All that is decided while one commit is on its way to the disk goes into the next.
class SaveThread final : public BackgroundThread {
public:
    SaveThread(SharedScheduler& shared, Store& store) : BackgroundThread(shared), store_(store) {}

    /// Commits on the caller's thread. Only for use once this one has been joined.
    void save_what_is_left(Lock& lock);

private:
    bool has_work() override;
    void take_turn(Lock& lock) override;
    void commit(Lock& lock);
    void fail(std::vector<UnsavedReply> unsaved, const std::string& cause);

    Store& store_;
    bool last_commit_failed_ = false;
};

} // namespace allot::plugin
