#pragma once

#include "attrs/info.hpp"
#include "include/allot.h"

#include <condition_variable>
#include <mutex>

namespace allot::plugin {

struct QueuedReply {
    pmix_info_cbfunc_t callback = nullptr;
    void* callback_data = nullptr;
    pmix_status_t status = PMIX_SUCCESS;
    InfoArray data;
};

struct Event {
    pmix_status_t code = PMIX_SUCCESS;
    pmix_proc_t target{};
    InfoArray data;
};

struct Messages {
    std::vector<QueuedReply> replies;
    std::vector<Event> events;

    bool empty() const { return replies.empty() && events.empty(); }
};

/// Hands replies and events to PMIx, always on its progress thread.
class ReplyDispatcher {
public:
    explicit ReplyDispatcher(const allot_host_t& host);

    /// From the progress thread.
    void deliver(Messages messages) const noexcept;
    /// From any thread.
    void post(Messages messages) const;
    /// Waits for PMIx to finish with all that was posted, unless its thread seems to have stopped.
    void drain() const;

private:
    /// Shared with every pending reply, since PMIx may finish one after the instance has closed.
    struct SharedState {
        allot_host_t host{};
        std::mutex mutex;
        std::condition_variable idle;
        std::size_t pending = 0;
    };
    class PendingReply;

    void raise(Event event) const;

    std::shared_ptr<SharedState> shared_;
};

} // namespace allot::plugin
