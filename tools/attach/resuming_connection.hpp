#pragma once

#include "tools/pmix/connection.hpp"
#include "tools/relay/relay_link.hpp"

#include <chrono>

namespace allot::attach {

/// A command's connection to its server, which outlasts a restart if the server keeps its state.
///
/// It then speaks for a namespace as a launcher does, so that its name is not tied to one
/// connection, and it numbers its requests. libpmix cannot connect a second time, so a relay does.
/// What has had no answer is sent again, in order, and the server carries out nothing twice.
class ResumingConnection {
public:
    using Callback = pmix::Connection::Callback;

    /// As pmix::Connection::open, for the server that find_server makes of `named`.
    /// PMIX_ERR_LOST_CONNECTION comes only once the server has stayed away.
    static ResumingConnection& open(const std::string& named, Callback on_event);

    void allocate(pmix_alloc_directive_t directive, InfoArray request, Callback done);
    void query(std::string key, InfoArray qualifiers, Callback done);

    /// The namespace that the server lists this process's requests under.
    std::string nspace() const;

private:
    using Clock = std::chrono::steady_clock;

    struct Call {
        relay::Message::Header header;
        InfoArray infos;
        Callback done;
    };

    ResumingConnection(std::string named, Callback on_event);

    bool can_resume() const { return !state_.empty(); }
    void start(Call call);
    void send(std::int64_t serial, Call call);
    void finish(std::int64_t serial, pmix_status_t status, Infos answer);
    void take_event(pmix_status_t event, Infos details);

    void follow_restarts();
    std::unique_ptr<relay::RelayLink> find_successor();
    pmix_status_t resume_through(relay::RelayLink& relay, Clock::time_point deadline) const;
    void give_up();

    const std::string named_;
    const Callback on_event_;
    const std::chrono::duration<double> patience_;
    std::string uri_;
    const std::string state_; ///< tells this server's successors from all other servers

    /// Keeps requests in order. Answers never need it, so a send may block while it is held.
    std::mutex sending_;
    pmix::Connection* first_ = nullptr;
    std::unique_ptr<relay::RelayLink> relay_; ///< the latest; until there is one, `first_` is used
    bool has_given_up_ = false;

    std::mutex mutex_;
    std::int64_t last_serial_ = 0;
    std::map<std::int64_t, Call> unanswered_;
    std::vector<std::int64_t> received_; ///< answers that the server may now forget

    std::once_flag first_loss_;
};

} // namespace allot::attach
