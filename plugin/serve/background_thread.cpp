#include "plugin/serve/background_thread.hpp"

#include <csignal>

namespace allot::plugin {
namespace {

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

void BackgroundThread::start() {
    const SignalsBlocked blocked;
    const Lock lock = shared_.lock();
    shared_.observe([this] {
        if (has_work())
            signal_.notify_one();
    });
    thread_ = std::thread(&BackgroundThread::run, this);
}

void BackgroundThread::join() {
    signal_.notify_one();
    if (thread_.joinable())
        thread_.join();
}

void BackgroundThread::run() {
    for (Lock lock = shared_.lock(); !shared_.is_stopped();) {
        try {
            take_turn(lock);
            shared_.dispatcher().post(shared_.leave(lock));
            lock.lock();
        } catch (const std::exception& error) {
            if (!lock)
                lock.lock();
            shared_.outbox().log(Severity::error, error.what());
            signal_.wait_for(lock, back_off, [&] { return shared_.is_stopped(); });
        }
    }
}

} // namespace allot::plugin
