#include "tools/wire/socket.hpp"

#include "matcher/text/error.hpp"

#include <fmt/format.h>

namespace allot::wire {

std::string public_key_of(const std::string& secret_key) {
    std::array<char, 41> key{};
    if (zmq_curve_public(key.data(), secret_key.c_str()) != 0)
        throw InputError("the dispatcher's key is damaged");
    return key.data();
}

zmq::socket_t unbounded_socket(zmq::context_t& context, zmq::socket_type type) {
    zmq::socket_t socket{context, type};
    socket.set(zmq::sockopt::sndhwm, 0);
    socket.set(zmq::sockopt::rcvhwm, 0);
    socket.set(zmq::sockopt::linger, 0);
    return socket;
}

SocketMonitor::SocketMonitor(zmq::context_t& context, zmq::socket_t& watched, int events)
    : events_(unbounded_socket(context, zmq::socket_type::pair)) {
    const std::string address = fmt::format("inproc://monitor-{}", watched.handle());
    if (zmq_socket_monitor(watched.handle(), address.c_str(), events) != 0)
        throw zmq::error_t();
    events_.connect(address);
}

std::optional<SocketMonitor::Change> SocketMonitor::next() {
    zmq::message_t numbers;
    zmq::message_t address;
    if (!events_.recv(numbers, zmq::recv_flags::dontwait) || !events_.recv(address))
        return std::nullopt;
    std::uint16_t event = 0;
    std::int32_t value = 0;
    std::memcpy(&event, numbers.data(), sizeof event);
    std::memcpy(&value, numbers.data<char>() + sizeof event, sizeof value);
    return Change{event, value};
}

} // namespace allot::wire
