#pragma once

#include "plugin/schedule/listener.hpp"
#include "plugin/serve/reply_dispatcher.hpp"

#include <unordered_map>
#include <utility>

namespace allot::plugin {

/// A reply in the making. A query may have several keys, each with a ticket of its own.
struct Call {
    QueuedReply reply;
    int open_parts = 1;
};

/// A reply that must not leave before what it says is on the disk.
struct UnsavedReply {
    QueuedReply reply;
    PendingRequest pending; ///< only who asked, and under what name
};

/// Turns the scheduler's decisions into replies, events and lines of the host's log.
class Outbox final : public Listener {
public:
    Outbox(const allot_host_t& host, bool is_durable) : host_(host), is_durable_(is_durable) {}

    /// The ticket for a request whose answer is a part of `call`.
    Ticket expect(std::shared_ptr<Call> call);
    /// Answers with a status alone, unless the request has been answered.
    void answer_bare(Ticket ticket, pmix_status_t status);
    /// The reply is an error only if no part has given any data.
    void close_part(Call& call, pmix_status_t status);
    void send(QueuedReply reply) { messages_.replies.push_back(std::move(reply)); }

    Messages take_messages() { return std::exchange(messages_, {}); }
    bool has_unsaved_replies() const { return !unsaved_.empty(); }
    std::vector<UnsavedReply> take_unsaved_replies() { return std::exchange(unsaved_, {}); }

    void answer(const Answer& answer) override;
    void notify(const Notice& notice) override;
    void expire(const Cluster& cluster, const Allocation& allocation) override;
    void log(Severity severity, std::string line) override;

private:
    const allot_host_t host_;
    const bool is_durable_;
    Ticket last_ticket_ = 0;
    std::unordered_map<Ticket, std::shared_ptr<Call>> calls_;
    Messages messages_;
    std::vector<UnsavedReply> unsaved_;
};

} // namespace allot::plugin
