#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace allot::journal {

/// Keeps a journal to one writer among all the nodes that share it.
///
/// Lustre may be mounted with no locks or with local ones, and NFS may keep a dead node's. So this
/// is a file beside the journal, which its holder rewrites every second. One that has stood still
/// for ten seconds, or whose holder has ended on this very machine, is taken over.
class JournalLock {
public:
    /// Throws InputError if another process holds it.
    explicit JournalLock(const std::string& journal);
    JournalLock(const JournalLock&) = delete;
    JournalLock& operator=(const JournalLock&) = delete;
    ~JournalLock();

    /// Another has taken it, as while this process was suspended.
    bool is_lost() const { return is_lost_; }

private:
    bool try_to_create() const;
    void take_over(const std::string& journal) const;
    bool is_ours() const;
    void keep(const std::stop_token& stop);

    const std::string path_;
    const std::string holder_;
    std::atomic<bool> is_lost_ = false;
    std::jthread keeper_;
};

} // namespace allot::journal
