#include "plugin/serve/reply_dispatcher.hpp"

#include "attrs/replies.hpp"

namespace allot::plugin {
namespace {

constexpr std::chrono::seconds patience{10};

} // namespace

/// Counts as unfinished for as long as it lasts.
class ReplyDispatcher::PendingReply {
public:
    explicit PendingReply(std::shared_ptr<SharedState> shared) : shared_(std::move(shared)) {
        const std::lock_guard lock(shared_->mutex);
        ++shared_->pending;
    }
    PendingReply(const PendingReply&) = delete;
    PendingReply& operator=(const PendingReply&) = delete;
    ~PendingReply() {
        const std::lock_guard lock(shared_->mutex);
        if (--shared_->pending == 0)
            shared_->idle.notify_all();
    }

private:
    std::shared_ptr<SharedState> shared_;
};

ReplyDispatcher::ReplyDispatcher(const allot_host_t& host)
    : shared_(std::make_shared<SharedState>()) {
    shared_->host = host;
}

void ReplyDispatcher::deliver(Messages messages) const noexcept {
    for (QueuedReply& reply : messages.replies)
        if (reply.callback)
            reply_here(reply.callback, reply.callback_data, reply.status, std::move(reply.data));
    try {
        for (Event& event : messages.events)
            raise(std::move(event));
    } catch (const std::bad_alloc&) {
        // An event only tells sooner what the status query would.
        return;
    }
}

void ReplyDispatcher::post(Messages messages) const {
    if (messages.empty())
        return;
    const auto delivery = [dispatcher = *this, pending = std::make_shared<PendingReply>(shared_),
                           carried = std::make_shared<Messages>(std::move(messages))] {
        dispatcher.deliver(std::move(*carried));
    };
    // If PMIx is not running, there is no thread to keep to.
    if (!on_progress_thread(delivery))
        delivery();
}

void ReplyDispatcher::raise(Event event) const {
    if (const allot_host_t& host = shared_->host; host.notify)
        return host.notify(host.context, event.code, &event.target, event.data.data(),
                           event.data.size());
    notify(event.code, event.target, std::move(event.data),
           [pending = std::make_shared<PendingReply>(shared_)] {});
}

void ReplyDispatcher::drain() const {
    std::unique_lock lock(shared_->mutex);
    shared_->idle.wait_for(lock, patience, [&] { return shared_->pending == 0; });
}

} // namespace allot::plugin
