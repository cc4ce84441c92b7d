#pragma once

#include "plugin/schedule/endings.hpp"

namespace allot::plugin {

/// Lets launched jobs, and callers that number their requests, go on across a restart. Until one is
/// back it is absent: its waiters, job steps and ephemeral allocations are kept for it.
class Resumptions {
public:
    Resumptions(const Snapshot& saved, Ledger& ledger, const Settings& settings, JobSteps& steps,
                Waiters& waiters, Access& access, Endings& endings, Reporter& reporter,
                const Time& now);

    /// The directive with which a caller says that it is back. Throws Refusal if that is too late.
    void resume(PendingRequest& pending);
    /// Whether the last server had this request already. If so, its caller gets that answer, or
    /// waits for it. Throws Refusal if what it was granted has ended meanwhile.
    bool answer_again(PendingRequest& pending);
    void note_back(const Requester& who);
    /// Releases what the namespace was granted in its absence, and never learned of.
    void note_gone(const std::string& nspace);

    bool is_absent(const std::string& nspace) const { return absent_.contains(nspace); }
    Time next_deadline() const { return absent_.empty() ? never : deadline_; }
    /// One of those that have missed the deadline.
    std::string first_absent() const { return absent_.begin()->first; }

private:
    bool rejoin_waiter(const PendingRequest& pending);

    Ledger& ledger_;
    JobSteps& steps_;
    Waiters& waiters_;
    Endings& endings_;
    Reporter& reporter_;
    const Time& now_;
    const Time deadline_;
    std::map<std::string, uid_t> absent_;
    std::map<ReceiptKey, Number> saved_; ///< waiters that have not been sent again
};

} // namespace allot::plugin
