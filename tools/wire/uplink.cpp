#include "tools/wire/uplink.hpp"

#include "matcher/text/words.hpp"
#include "tools/wire/socket.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <span>

namespace allot::wire {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto time_to_connect = 60s;
constexpr auto time_to_flush = 2s;

int milliseconds_in(events::Seconds span) {
    return static_cast<int>(span / 1ms);
}

/// A connection to one of the dispatcher's addresses.
struct Attempt {
    Attempt(zmq::context_t& context, const Contact& contact, const std::string& address,
            Patience patience)
        : socket(unbounded_socket(context, zmq::socket_type::dealer)),
          monitor(context, socket,
                  ZMQ_EVENT_CONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_CONNECT_RETRIED |
                      ZMQ_EVENT_DISCONNECTED) {
        const std::string public_key = public_key_of(contact.key);
        socket.set(zmq::sockopt::curve_serverkey, public_key);
        socket.set(zmq::sockopt::curve_publickey, public_key);
        socket.set(zmq::sockopt::curve_secretkey, contact.key);
        socket.set(zmq::sockopt::tcp_maxrt, milliseconds_in(patience.disconnect()));
        // With reconnection turned off, ZeroMQ would drop the last messages of a connection.
        socket.set(zmq::sockopt::reconnect_ivl, milliseconds_in(240h));
        socket.connect(address);
    }

    void follow() {
        while (!is_ready && !has_failed) {
            const auto change = monitor.next();
            if (!change)
                return;
            if (change->event == ZMQ_EVENT_CONNECTED)
                descriptor = change->descriptor;
            else
                (change->event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED ? is_ready : has_failed) = true;
        }
    }

    zmq::socket_t socket;
    SocketMonitor monitor;
    int descriptor = -1;
    bool is_ready = false;
    bool has_failed = false;
};

/// Null if all fail, or none answers in time.
Attempt* first_ready(std::list<Attempt>& attempts) {
    events::Loop loop;
    events::Alarm overdue{loop, [&] { loop.stop(); }};
    std::list<SocketWatch> watches;
    for (Attempt& attempt : attempts)
        watches.emplace_back(loop, attempt.monitor.socket(), [&] {
            if (attempt.follow();
                attempt.is_ready || std::ranges::all_of(attempts, &Attempt::has_failed))
                loop.stop();
        });
    overdue.set(time_to_connect);
    if (!attempts.empty())
        loop.run();
    const auto ready = std::ranges::find_if(attempts, &Attempt::is_ready);
    return ready != attempts.end() ? &*ready : nullptr;
}

/// Nobody knows which of a host's networks lead to it from here, so all are tried at once.
std::optional<Attempt> first_to_answer(zmq::context_t& context, const Contact& contact,
                                       std::span<const std::string> addresses, Patience patience,
                                       std::list<Attempt>& failed) {
    std::list<Attempt> attempts;
    for (const std::string& address : addresses)
        attempts.emplace_back(context, contact, address, patience);
    std::optional<Attempt> winner;
    if (Attempt* first = first_ready(attempts))
        winner.emplace(std::move(*first));
    failed.splice(failed.end(), attempts);
    return winner;
}

Attempt connected(zmq::context_t& context, const Contact& contact, Patience patience) {
    const std::span addresses{contact.addresses};
    // They are kept meanwhile, since a monitor is named after its socket's address.
    std::list<Attempt> failed;
    for (const auto some : {addresses.first(1), addresses.subspan(1)})
        if (std::optional<Attempt> attempt =
                first_to_answer(context, contact, some, patience, failed))
            return std::move(*attempt);
    throw NoDispatcher(fmt::format("the dispatcher is gone, or does not admit this process, at {}",
                                   joined(addresses, " ")));
}

} // namespace

class Uplink::Impl {
public:
    Impl(events::Loop& loop, const Contact& contact, Patience patience, Callbacks callbacks)
        : patience_(patience), callbacks_(std::move(callbacks)),
          link_(connected(context_, contact, patience)),
          messages_(loop, link_.socket, [this] { receive(); }),
          changes_(loop, link_.monitor.socket(), [this] { notice_end(); }),
          beat_(loop, [this] { beat(); }) {
        link_.socket.set(zmq::sockopt::linger, milliseconds_in(time_to_flush));
        beat_.set(patience_.beat());
    }
    Impl(const Impl&) = delete;
    Impl& operator=(const Impl&) = delete;
    ~Impl() { zmq_socket_monitor(link_.socket.handle(), nullptr, 0); }

    void send(const Message& message) {
        if (has_ended_)
            return;
        link_.socket.send(zmq::buffer(encode(message)), zmq::send_flags::dontwait);
        messages_.trigger();
    }

    events::Seconds silence() const { return Clock::now() - last_heard_; }
    int descriptor() const { return link_.descriptor; }

private:
    void receive() {
        for (zmq::message_t frame; link_.socket.recv(frame, zmq::recv_flags::dontwait);) {
            last_heard_ = Clock::now();
            Message message = decode(frame.to_string());
            if (std::holds_alternative<Ping>(message))
                send(Pong{});
            else
                callbacks_.on_message(message);
        }
    }

    /// It is a sign of life, and gives the kernel something to time out on.
    void beat() {
        send(Ping{});
        beat_.set(patience_.beat());
    }

    void notice_end() {
        if (!link_.monitor.next() || has_ended_)
            return;
        receive();
        has_ended_ = true;
        link_.socket.set(zmq::sockopt::linger, 0);
        callbacks_.on_end(silence() > patience_.disconnect() / 2);
    }

    Patience patience_;
    Callbacks callbacks_;
    zmq::context_t context_;
    Attempt link_;
    SocketWatch messages_;
    SocketWatch changes_;
    events::Alarm beat_;
    Clock::time_point last_heard_ = Clock::now();
    bool has_ended_ = false;
};

Uplink::Uplink(events::Loop& loop, const Contact& contact, Patience patience, Callbacks callbacks)
    : impl_(std::make_unique<Impl>(loop, contact, patience, std::move(callbacks))) {}

Uplink::~Uplink() = default;

void Uplink::send(const Message& message) {
    impl_->send(message);
}

events::Seconds Uplink::silence() const {
    return impl_->silence();
}

int Uplink::descriptor() const {
    return impl_->descriptor();
}

} // namespace allot::wire
