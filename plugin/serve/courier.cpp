#include "plugin/serve/courier.hpp"

#include <pmix.h>

namespace allot::plugin {
namespace {

constexpr std::chrono::seconds patience{10};

void send(Reply& reply) {
    if (!reply.callback)
        return;
    if (reply.status != PMIX_SUCCESS || reply.data.empty())
        return reply.callback(reply.status, nullptr, 0, reply.callback_data, nullptr, nullptr);
    auto* data = new (std::nothrow) InfoArray(std::move(reply.data));
    if (!data)
        return reply.callback(PMIX_ERR_NOMEM, nullptr, 0, reply.callback_data, nullptr, nullptr);
    reply.callback(
        PMIX_SUCCESS, data->data(), data->size(), reply.callback_data,
        [](void* lent) { delete static_cast<InfoArray*>(lent); }, data);
}

} // namespace

/// One call of PMIx_Notify_event, whose completion runs on the progress thread and brings the mail.
class Courier::Errand {
public:
    static void start(const Courier& courier, pmix_status_t code, pmix_data_range_t range,
                      InfoArray data, Mail mail) {
        data.add(PMIX_EVENT_DO_NOT_CACHE, true);
        auto* errand = new Errand(courier, std::move(data), std::move(mail));
        const pmix_status_t status = PMIx_Notify_event(code, nullptr, range, errand->data_.data(),
                                                       errand->data_.size(), finish, errand);
        // If PMIx is not running, there is no thread to keep to.
        if (status != PMIX_SUCCESS)
            finish(status, errand);
    }

private:
    Errand(Courier courier, InfoArray data, Mail mail)
        : courier_(std::move(courier)), data_(std::move(data)), mail_(std::move(mail)) {
        const std::lock_guard lock(courier_.desk_->mutex);
        ++courier_.desk_->errands;
    }

    static void finish(pmix_status_t, void* self) noexcept {
        const std::unique_ptr<Errand> errand(static_cast<Errand*>(self));
        errand->courier_.deliver(std::move(errand->mail_));
        Desk& desk = *errand->courier_.desk_;
        const std::lock_guard lock(desk.mutex);
        if (--desk.errands == 0)
            desk.idle.notify_all();
    }

    Courier courier_;
    InfoArray data_;
    Mail mail_;
};

Courier::Courier(const allot_host_t& host) : desk_(std::make_shared<Desk>()) {
    desk_->host = host;
}

void Courier::deliver(Mail mail) const noexcept {
    for (Reply& reply : mail.replies)
        send(reply);
    try {
        for (Event& event : mail.events)
            raise(std::move(event));
    } catch (const std::bad_alloc&) {
        // An event only tells sooner what the status query would.
        return;
    }
}

void Courier::post(Mail mail) const {
    if (!mail.empty())
        Errand::start(*this, ALLOT_EVENT_INTERNAL, PMIX_RANGE_PROC_LOCAL,
                      {{PMIX_EVENT_NON_DEFAULT, true}}, std::move(mail));
}

void Courier::raise(Event event) const {
    if (const allot_host_t& host = desk_->host; host.notify)
        return host.notify(host.context, event.code, &event.target, event.data.data(),
                           event.data.size());
    event.data.add(PMIX_EVENT_CUSTOM_RANGE, event.target);
    Errand::start(*this, event.code, PMIX_RANGE_CUSTOM, std::move(event.data), {});
}

void Courier::drain() const {
    std::unique_lock lock(desk_->mutex);
    desk_->idle.wait_for(lock, patience, [&] { return desk_->errands == 0; });
}

} // namespace allot::plugin
