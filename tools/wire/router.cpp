#include "tools/wire/router.hpp"

#include "tools/net/interface.hpp"
#include "tools/wire/socket.hpp"

#include <fmt/core.h>
#include <zmq_addon.hpp>

#include <random>
#include <unordered_map>

namespace allot::wire {
namespace {

using namespace std::chrono_literals;

constexpr int most_connecting_at_once = 4096;

std::string new_key() {
    std::array<char, 41> public_key{};
    std::array<char, 41> secret_key{};
    if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0)
        throw std::runtime_error("this libzmq was built without CURVE");
    return secret_key.data();
}

/// CURVE proves which key a peer has. This admits the one key, by ZeroMQ's protocol ZAP.
class Authenticator {
public:
    Authenticator(events::Loop& loop, zmq::context_t& context, const std::string& public_key)
        : requests_(unbounded_socket(context, zmq::socket_type::rep)),
          watch_(loop, requests_, [this] { answer(); }) {
        zmq_z85_decode(key_.data(), public_key.c_str());
        requests_.bind("inproc://zeromq.zap.01");
    }

private:
    void answer() {
        for (zmq::multipart_t request; request.recv(requests_, ZMQ_DONTWAIT);) {
            const bool is_known = request.back() == zmq::message_t{key_};
            zmq::multipart_t reply;
            for (const std::string& frame : {request[0].to_string(),
                                             request[1].to_string(),
                                             std::string{is_known ? "200" : "400"},
                                             {},
                                             {},
                                             {}})
                reply.addstr(frame);
            reply.send(requests_);
        }
    }

    std::array<std::uint8_t, 32> key_{};
    zmq::socket_t requests_;
    SocketWatch watch_;
};

} // namespace

class Router::Impl {
public:
    Impl(events::Loop& loop, Patience patience, Callbacks callbacks)
        : callbacks_(std::move(callbacks)), contact_{.key = new_key()},
          authenticator_(loop, context_, public_key_of(contact_.key)),
          socket_(unbounded_socket(context_, zmq::socket_type::router)),
          monitor_(context_, socket_, ZMQ_EVENT_DISCONNECTED),
          messages_(loop, socket_, [this] { receive(); }),
          changes_(loop, monitor_.socket(), [this] { note_disconnections(); }),
          probe_(loop, [this] { probe(); }) {
        const int probe_seconds = std::max(1, static_cast<int>(patience.lost / 4s));
        socket_.set(zmq::sockopt::curve_server, true);
        socket_.set(zmq::sockopt::curve_secretkey, contact_.key);
        socket_.set(zmq::sockopt::router_mandatory, true);
        socket_.set(zmq::sockopt::backlog, most_connecting_at_once);
        socket_.set(zmq::sockopt::maxmsgsize, std::int64_t{256} << 20);
        socket_.set(zmq::sockopt::tcp_keepalive, 1);
        socket_.set(zmq::sockopt::tcp_keepalive_idle, probe_seconds);
        socket_.set(zmq::sockopt::tcp_keepalive_intvl, probe_seconds);
        socket_.set(zmq::sockopt::tcp_keepalive_cnt, 4);
        socket_.set(zmq::sockopt::linger, 1000);
        std::random_device random;
        contact_.addresses = {fmt::format("ipc://@allot-{:08x}{:08x}", random(), random())};
        socket_.bind(contact_.addresses[0]);
    }
    Impl(const Impl&) = delete;
    Impl& operator=(const Impl&) = delete;
    ~Impl() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

    void open_to_network() {
        if (std::exchange(is_open_, true))
            return;
        socket_.bind("tcp://*:*");
        const std::string bound = socket_.get(zmq::sockopt::last_endpoint);
        for (const net::Interface& interface : net::interfaces())
            if (interface.reaches_other_hosts)
                contact_.addresses.push_back("tcp://" + interface.address +
                                             bound.substr(bound.rfind(':')));
        messages_.trigger();
    }

    const Contact& contact() const { return contact_; }

    bool send(PeerId id, const Message& message) {
        const auto peer = peers_.find(id);
        if (peer == peers_.end())
            return false;
        messages_.trigger();
        const std::string& route = peer->second.route;
        if (TEMP_FAILURE_RETRY(zmq_send(socket_.handle(), route.data(), route.size(),
                                        ZMQ_SNDMORE | ZMQ_DONTWAIT)) < 0) {
            ended_.push_back(id);
            return false;
        }
        socket_.send(zmq::buffer(encode(message)), zmq::send_flags::dontwait);
        return true;
    }

private:
    struct Peer {
        std::string route;
        int descriptor = -1;
    };

    void receive() {
        for (zmq::message_t route, frame;
             socket_.recv(route, zmq::recv_flags::dontwait) && socket_.recv(frame);) {
            const auto [entry, is_new] = ids_.try_emplace(route.to_string(), last_id_ + 1);
            const PeerId id = entry->second;
            if (is_new)
                peers_[++last_id_] = {entry->first, frame.get(ZMQ_SRCFD)};
            Message message = decode(frame.to_string());
            if (std::holds_alternative<Ping>(message))
                send(id, Pong{});
            else if (std::holds_alternative<Dismiss>(message))
                send(id, message);
            callbacks_.on_message(id, message);
        }
        for (const PeerId id : std::exchange(ended_, {})) {
            if (const auto peer = peers_.extract(id)) {
                ids_.erase(peer.mapped().route);
                callbacks_.on_end(id);
            }
        }
    }

    void note_disconnections() {
        while (const auto change = monitor_.next()) {
            suspects_[change->descriptor] = std::chrono::steady_clock::now() + 1s;
            probe_.set(pause_ = 1ms);
        }
    }

    /// The monitor names only a descriptor, which a new peer may have by now, and it does so before
    /// the socket knows. Only a send that fails is certain.
    void probe() {
        for (const auto& [id, peer] : peers_)
            if (suspects_.contains(peer.descriptor))
                send(id, Pong{});
        std::erase_if(suspects_,
                      [](auto& one) { return one.second < std::chrono::steady_clock::now(); });
        if (!suspects_.empty())
            probe_.set(pause_ *= 4);
    }

    Callbacks callbacks_;
    Contact contact_;
    zmq::context_t context_;
    Authenticator authenticator_;
    zmq::socket_t socket_;
    SocketMonitor monitor_;
    SocketWatch messages_;
    SocketWatch changes_;
    events::Alarm probe_;
    events::Seconds pause_{};
    bool is_open_ = false;
    PeerId last_id_ = 0;
    std::unordered_map<std::string, PeerId> ids_;
    std::unordered_map<PeerId, Peer> peers_;
    std::vector<PeerId> ended_;
    std::unordered_map<int, std::chrono::steady_clock::time_point> suspects_; ///< until when
};

Router::Router(events::Loop& loop, Patience patience, Callbacks callbacks)
    : impl_(std::make_unique<Impl>(loop, patience, std::move(callbacks))) {}

Router::~Router() = default;

void Router::open_to_network() {
    impl_->open_to_network();
}

const Contact& Router::contact() const {
    return impl_->contact();
}

bool Router::send(PeerId peer, const Message& message) {
    return impl_->send(peer, message);
}

} // namespace allot::wire
