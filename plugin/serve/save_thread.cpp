#include "plugin/serve/save_thread.hpp"

#include "attrs/answer.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {

void SaveThread::save_what_is_left(Lock& lock) {
    if (has_work())
        commit(lock);
}

bool SaveThread::has_work() {
    return shared().outbox().has_unsaved_replies() || shared().scheduler().saves().has_changes();
}

void SaveThread::take_turn(Lock& lock) {
    if (last_commit_failed_)
        signal().wait_for(lock, back_off, [&] {
            return shared().is_stopped() || shared().outbox().has_unsaved_replies();
        });
    signal().wait(lock, [&] { return shared().is_stopped() || has_work(); });
    if (!shared().is_stopped())
        commit(lock);
}

void SaveThread::commit(Lock& lock) {
    Scheduler& scheduler = shared().scheduler();
    Outbox& outbox = shared().outbox();
    const Changes changes = scheduler.saves().begin();
    std::vector<UnsavedReply> unsaved = outbox.take_unsaved_replies();
    lock.unlock();
    std::string fault;
    try {
        store_.save(changes);
    } catch (const std::exception& error) {
        fault = error.what();
    }
    lock.lock();

    const bool failed_before = std::exchange(last_commit_failed_, !fault.empty());
    if (fault.empty()) {
        scheduler.saves().confirm();
        for (UnsavedReply& one : unsaved)
            outbox.send(std::move(one.reply));
        return;
    }
    if (!failed_before)
        outbox.log(Severity::error, fault);
    // An expiry happens whether or not it can be noted, so that is only tried again.
    if (unsaved.empty())
        scheduler.saves().postpone();
    else
        fail(std::move(unsaved), fault);
}

/// Later decisions rest on the ones that were lost, so they are taken back as well.
void SaveThread::fail(std::vector<UnsavedReply> unsaved, const std::string& cause) {
    Scheduler& scheduler = shared().scheduler();
    Outbox& outbox = shared().outbox();
    std::ranges::move(outbox.take_unsaved_replies(), std::back_inserter(unsaved));
    std::set<Number> requested;
    for (UnsavedReply& one : unsaved) {
        requested.insert(one.pending.number);
        scheduler.reporter().refuse(one.pending, Refusal(PMIX_ERROR, cause));
        one.reply.status = PMIX_ERROR;
        one.reply.data = refusal_answer(cause, one.pending.request.request_id);
        outbox.send(std::move(one.reply));
    }
    scheduler.saves().undo(requested);
}

} // namespace allot::plugin
