#include "tools/attach/resuming_connection.hpp"

#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "tools/client/find_server.hpp"
#include "tools/process/environment.hpp"
#include "tools/relay/delegation.hpp"
#include "tools/rendezvous/server_name.hpp"

#include <fmt/core.h>

#include <utility>

namespace allot::attach {
namespace {

using namespace std::chrono_literals;
using Kind = relay::Message::Kind;

constexpr auto between_looks = 50ms;
/// For a server that has refused a connection: the file of a killed one still names it.
constexpr auto between_attempts = 1s;
/// A server that is only silent is waited for, as it is on the first connection.
constexpr std::chrono::seconds relay_patience = std::chrono::years{1};

/// Ranks have ten seconds to end after this, and by then the server may grant their slots again.
std::chrono::duration<double> patience_from_environment() {
    constexpr double most = ALLOT_RECONNECT_SECONDS - 10;
    const std::string given = process::variable("ALLOT_RESTART_TIMEOUT");
    return std::chrono::duration<double>{given.empty() ? most
                                                       : std::min(most, parse_duration(given))};
}

} // namespace

/// Never destroyed, since its threads run on while the process exits.
ResumingConnection& ResumingConnection::open(const std::string& named, Callback on_event) {
    auto* const self = new ResumingConnection(named, std::move(on_event));
    const std::scoped_lock lock{self->sending_};
    self->first_ =
        &pmix::Connection::open(self->uri_, std::bind_front(&ResumingConnection::take_event, self));
    return *self;
}

ResumingConnection::ResumingConnection(std::string named, Callback on_event)
    : named_(std::move(named)), on_event_(std::move(on_event)),
      patience_(patience_from_environment()), uri_(client::find_server(named_)),
      state_(rendezvous::state_named_in(uri_)) {}

std::string ResumingConnection::nspace() const {
    return can_resume() ? relay::delegated_name(geteuid(), first_->self().nspace)
                        : first_->self().nspace;
}

void ResumingConnection::allocate(pmix_alloc_directive_t directive, InfoArray request,
                                  Callback done) {
    if (!can_resume())
        return first_->allocate(directive, std::move(request), std::move(done));
    start({{.kind = Kind::allocate, .code = directive, .proc = first_->self()},
           std::move(request),
           std::move(done)});
}

void ResumingConnection::query(std::string key, InfoArray qualifiers, Callback done) {
    if (!can_resume())
        return first_->query({std::move(key)}, std::move(qualifiers), std::move(done));
    Call call{{.kind = Kind::query}, std::move(qualifiers), std::move(done)};
    key.copy(call.header.key, PMIX_MAX_KEYLEN);
    start(std::move(call));
}

void ResumingConnection::start(Call call) {
    std::unique_lock order{sending_};
    if (has_given_up_) {
        order.unlock();
        return call.done(PMIX_ERR_UNREACH, {});
    }
    std::unique_lock lock{mutex_};
    const std::int64_t serial = ++last_serial_;
    if (call.header.kind == Kind::allocate) {
        call.infos.add(ALLOT_SERIAL, serial);
        if (!received_.empty()) {
            call.infos.add(ALLOT_RECEIVED, received_.back());
            received_.pop_back();
        }
    }
    unanswered_.emplace(serial, call);
    lock.unlock();
    send(serial, std::move(call));
}

void ResumingConnection::send(std::int64_t serial, Call call) {
    const auto done = [this, serial](pmix_status_t status, Infos answer) {
        finish(serial, status, answer);
    };
    if (relay_)
        relay_->ask(call.header, call.infos, done);
    else if (call.header.kind == Kind::query)
        first_->query({call.header.key}, std::move(call.infos), done);
    else
        first_->allocate(static_cast<pmix_alloc_directive_t>(call.header.code),
                         call.infos.add(relay::key_requestor, call.header.proc), done);
}

void ResumingConnection::finish(std::int64_t serial, pmix_status_t status, Infos answer) {
    if (status == PMIX_ERR_UNREACH)
        return;
    std::unique_lock lock{mutex_};
    const auto call = unanswered_.extract(serial);
    if (!call)
        return;
    if (call.mapped().header.kind == Kind::allocate)
        received_.push_back(serial);
    lock.unlock();
    call.mapped().done(status, answer);
}

void ResumingConnection::take_event(pmix_status_t event, Infos details) {
    if (can_resume() && event == PMIX_ERR_LOST_CONNECTION)
        // This is PMIx's thread, so the new one takes no signals either.
        return std::call_once(first_loss_,
                              [this] { std::thread{[this] { follow_restarts(); }}.detach(); });
    relay::take_requestor(details);
    on_event_(event, details);
}

void ResumingConnection::follow_restarts() {
    if (const std::scoped_lock opened{sending_}; first_ == nullptr)
        return;
    try {
        while (std::unique_ptr<relay::RelayLink> successor = find_successor()) {
            std::unique_lock order{sending_};
            relay_.swap(successor);
            std::unique_lock lock{mutex_};
            std::map<std::int64_t, Call> again = unanswered_;
            lock.unlock();
            for (auto& [serial, call] : again)
                send(serial, std::move(call));
            order.unlock();
            successor.reset();
            relay_->wait_until_down();
        }
    } catch (const std::runtime_error& error) {
        fmt::print(stderr, "allot: cannot connect to allotd again: {}\n", error.what());
    }
    give_up();
}

/// Null if none comes in time, or if the server has already given this process up.
std::unique_ptr<relay::RelayLink> ResumingConnection::find_successor() {
    const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience_);
    std::map<std::string, Clock::time_point> next_attempt;
    for (; Clock::now() < deadline; std::this_thread::sleep_for(between_looks)) {
        for (const std::string& uri : client::possible_servers(named_)) {
            if (rendezvous::state_named_in(uri) != state_ || Clock::now() < next_attempt[uri])
                continue;
            auto relay = std::make_unique<relay::RelayLink>(
                process::Words{process::own_path(), "relay", uri,
                               std::to_string(relay_patience.count())},
                [this](pmix_status_t event, const pmix_proc_t& /*target*/,
                       const InfoArray& details) { on_event_(event, details); },
                process::Streams::null);
            if (const pmix_status_t status = resume_through(*relay, deadline);
                status != PMIX_ERR_UNREACH) {
                // The same server has seen the connection end, and has ended what hung on it.
                const bool is_successor = std::exchange(uri_, uri) != uri;
                return is_successor && status == PMIX_SUCCESS ? std::move(relay) : nullptr;
            }
            next_attempt[uri] = Clock::now() + between_attempts;
        }
    }
    return nullptr;
}

pmix_status_t ResumingConnection::resume_through(relay::RelayLink& relay,
                                                 Clock::time_point deadline) const {
    const auto answer = std::make_shared<std::promise<pmix_status_t>>();
    std::future<pmix_status_t> status = answer->get_future();
    relay.ask({.kind = Kind::allocate, .code = ALLOT_RESUME, .proc = first_->self()}, {},
              [answer](pmix_status_t code, auto&&) { answer->set_value(code); });
    if (status.wait_until(deadline) == std::future_status::ready)
        return status.get();
    relay.kill();
    return PMIX_ERR_UNREACH;
}

void ResumingConnection::give_up() {
    std::unique_lock order{sending_};
    has_given_up_ = true;
    order.unlock();
    std::unique_lock lock{mutex_};
    const std::map<std::int64_t, Call> calls = std::exchange(unanswered_, {});
    lock.unlock();
    for (const auto& [serial, call] : calls)
        call.done(PMIX_ERR_UNREACH, {});
    on_event_(PMIX_ERR_LOST_CONNECTION, {});
}

} // namespace allot::attach
