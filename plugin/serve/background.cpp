#include "plugin/serve/instance.hpp"

#include <fmt/core.h>

#include <csignal>
#include <utility>

namespace allot::plugin {
namespace {

using namespace std::chrono_literals;

/// Between two slices of backfill, so that callers get the lock.
constexpr auto breather = 1ms;
/// After a fault that may well come again.
constexpr auto back_off = 1s;
/// The longest sleep before a deadline, in seconds, in case the system's clock is set meanwhile.
constexpr double longest_sleep = 10;

/// A thread inherits this, and so never takes a signal that is meant for the host.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

} // namespace

void Instance::start_threads() {
    const SignalsBlocked blocked;
    try {
        threads_.emplace_back(&Instance::run, this, &Instance::keep_time);
        threads_.emplace_back(&Instance::run, this, &Instance::search);
        if (store_)
            threads_.emplace_back(&Instance::run, this, &Instance::save);
    } catch (...) {
        stop();
        throw;
    }
}

void Instance::stop() {
    std::call_once(joined_, [&] {
        Lock lock(mutex_);
        is_stopped_ = true;
        for (std::condition_variable* signal : {&time_signal_, &search_signal_, &save_signal_})
            signal->notify_all();
        lock.unlock();
        for (std::thread& thread : threads_)
            thread.join();
    });
    Lock lock(mutex_);
    scheduler_.refuse_all_waiting(PMIX_ERR_UNREACH, "the server has stopped");
    if (store_ && has_unsaved())
        commit(lock);
    dispatcher_.post(leave(lock));
    dispatcher_.drain();
}

/// A call that leaves the threads nothing new to do makes no system call here.
void Instance::wake_threads() {
    const Time wanted = scheduler_.has_backfill() ? -never : host_.now ? never : next_deadline();
    if (wanted < asleep_until_) {
        asleep_until_ = -never;
        time_signal_.notify_all();
    }
    if (scheduler_.queue().has_search())
        search_signal_.notify_one();
    if (store_ && has_unsaved())
        save_signal_.notify_one();
}

void Instance::run(void (Instance::*turn)(Lock&)) {
    for (Lock lock(mutex_); !is_stopped_;) {
        try {
            (this->*turn)(lock);
            dispatcher_.post(leave(lock));
            lock.lock();
        } catch (const std::exception& error) {
            if (!lock)
                lock.lock();
            outbox_.log(Severity::error, error.what());
            time_signal_.wait_for(lock, back_off);
        }
    }
}

void Instance::keep_time(Lock& lock) {
    if (scheduler_.has_backfill()) {
        time_signal_.wait_for(lock, breather);
    } else if (host_.now || next_deadline() == never) {
        asleep_until_ = never;
        time_signal_.wait(lock);
    } else {
        const Time from = now();
        asleep_until_ = std::clamp(next_deadline(), from, from + longest_sleep);
        time_signal_.wait_for(lock, std::chrono::duration<double>(asleep_until_ - from));
    }
    asleep_until_ = -never;
    if (is_stopped_)
        return;
    scheduler_.tick(now());
    scheduler_.backfill();
    growth_.tick();
}

void Instance::search(Lock& lock) {
    search_signal_.wait(lock, [&] { return is_stopped_ || scheduler_.queue().has_search(); });
    if (is_stopped_)
        return;
    BackgroundSearch search = scheduler_.queue().take_search();
    lock.unlock();
    search.run();
    lock.lock();
    if (is_stopped_)
        return;
    scheduler_.tick(now());
    scheduler_.queue().finish(std::move(search));
}

bool Instance::has_unsaved() const {
    return outbox_.has_unsaved_replies() || scheduler_.ledger().has_changes();
}

void Instance::save(Lock& lock) {
    if (last_save_failed_)
        save_signal_.wait_for(lock, back_off,
                              [&] { return is_stopped_ || outbox_.has_unsaved_replies(); });
    save_signal_.wait(lock, [&] { return is_stopped_ || has_unsaved(); });
    if (!is_stopped_)
        commit(lock);
}

/// All that is decided while one commit is on its way to the disk goes into the next.
void Instance::commit(Lock& lock) {
    const Changes changes = scheduler_.begin_save();
    std::vector<UnsavedReply> unsaved = outbox_.take_unsaved_replies();
    lock.unlock();
    std::string fault;
    try {
        store_->save(changes);
    } catch (const std::exception& error) {
        fault = error.what();
    }
    lock.lock();

    const bool failed_before = std::exchange(last_save_failed_, !fault.empty());
    if (fault.empty()) {
        scheduler_.confirm_save();
        for (UnsavedReply& one : unsaved)
            outbox_.send(std::move(one.reply));
        return;
    }
    if (!failed_before)
        outbox_.log(Severity::error, fault);
    // An expiry happens whether or not it can be noted, so that is only tried again.
    if (unsaved.empty())
        scheduler_.postpone_save();
    else
        fail_unsaved(std::move(unsaved), fault);
}

/// Later decisions rest on the ones that were lost, so they are taken back as well.
void Instance::fail_unsaved(std::vector<UnsavedReply> unsaved, const std::string& cause) {
    std::ranges::move(outbox_.take_unsaved_replies(), std::back_inserter(unsaved));
    std::set<Number> requested;
    for (UnsavedReply& one : unsaved) {
        requested.insert(one.pending.number);
        scheduler_.reporter().refuse(one.pending, Refusal(PMIX_ERROR, cause));
        one.reply.status = PMIX_ERROR;
        outbox_.send(std::move(one.reply));
    }
    scheduler_.undo_unsaved(requested);
}

} // namespace allot::plugin
