#pragma once

#include "attrs/info.hpp"
#include "plugin/allot.h"

#include <condition_variable>
#include <mutex>

namespace allot::plugin {

struct Reply {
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

struct Mail {
    std::vector<Reply> replies;
    std::vector<Event> events;

    bool empty() const { return replies.empty() && events.empty(); }
};

/// Hands replies and events to PMIx, always on its progress thread.
class Courier {
public:
    explicit Courier(const allot_host_t& host);

    /// From the progress thread.
    void deliver(Mail mail) const noexcept;
    /// From any thread.
    void post(Mail mail) const;
    /// Waits for PMIx to finish with all that was posted, unless its thread seems to have stopped.
    void drain() const;

private:
    /// Shared with every errand, since PMIx may finish one after the instance has closed.
    struct Desk {
        allot_host_t host{};
        std::mutex mutex;
        std::condition_variable idle;
        std::size_t errands = 0;
    };
    class Errand;

    void raise(Event event) const;

    std::shared_ptr<Desk> desk_;
};

} // namespace allot::plugin
