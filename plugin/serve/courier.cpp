#include "plugin/serve/courier.hpp"

#include "attrs/replies.hpp"

namespace allot::plugin {
namespace {

constexpr std::chrono::seconds patience{10};

} // namespace

/// Counts as unfinished for as long as it lasts.
class Courier::Errand {
public:
    explicit Errand(std::shared_ptr<Desk> desk) : desk_(std::move(desk)) {
        const std::lock_guard lock(desk_->mutex);
        ++desk_->errands;
    }
    Errand(const Errand&) = delete;
    Errand& operator=(const Errand&) = delete;
    ~Errand() {
        const std::lock_guard lock(desk_->mutex);
        if (--desk_->errands == 0)
            desk_->idle.notify_all();
    }

private:
    std::shared_ptr<Desk> desk_;
};

Courier::Courier(const allot_host_t& host) : desk_(std::make_shared<Desk>()) {
    desk_->host = host;
}

void Courier::deliver(Mail mail) const noexcept {
    for (Reply& reply : mail.replies)
        if (reply.callback)
            reply_here(reply.callback, reply.callback_data, reply.status, std::move(reply.data));
    try {
        for (Event& event : mail.events)
            raise(std::move(event));
    } catch (const std::bad_alloc&) {
        // An event only tells sooner what the status query would.
        return;
    }
}

void Courier::post(Mail mail) const {
    if (mail.empty())
        return;
    const auto delivery = [courier = *this, errand = std::make_shared<Errand>(desk_),
                           carried = std::make_shared<Mail>(std::move(mail))] {
        courier.deliver(std::move(*carried));
    };
    // If PMIx is not running, there is no thread to keep to.
    if (!on_progress_thread(delivery))
        delivery();
}

void Courier::raise(Event event) const {
    if (const allot_host_t& host = desk_->host; host.notify)
        return host.notify(host.context, event.code, &event.target, event.data.data(),
                           event.data.size());
    notify(event.code, event.target, std::move(event.data),
           [errand = std::make_shared<Errand>(desk_)] {});
}

void Courier::drain() const {
    std::unique_lock lock(desk_->mutex);
    desk_->idle.wait_for(lock, patience, [&] { return desk_->errands == 0; });
}

} // namespace allot::plugin
