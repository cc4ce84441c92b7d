#include "tools/parent/lifeline.hpp"

#include "tools/host/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>

namespace allot::parent {
namespace {

using process::checked;
using process::Descriptor;

sockaddr* generic(sockaddr_in& address) {
    return reinterpret_cast<sockaddr*>(&address);
}

std::string name_of(const sockaddr_in& address) {
    std::array<char, INET_ADDRSTRLEN> text{};
    inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
    return fmt::format("{}:{}", text.data(), ntohs(address.sin_port));
}

/// Connections that a listener accepts inherit this.
void probe_when_silent(const Descriptor& socket) {
    host::set_option(socket.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
    host::set_option(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
    host::set_option(socket.get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
    host::set_option(socket.get(), IPPROTO_TCP, TCP_KEEPCNT, 9);
}

} // namespace

LifelineListener::LifelineListener() : socket_(host::listen_on("0.0.0.0", 0)) {
    probe_when_silent(socket_);
}

int LifelineListener::port() const {
    return host::port_of(socket_.get());
}

std::map<std::string, Descriptor> LifelineListener::accept_all() const {
    std::map<std::string, Descriptor> connections;
    while (true) {
        sockaddr_in peer{};
        socklen_t size = sizeof peer;
        Descriptor connection(accept4(socket_.get(), generic(peer), &size, SOCK_CLOEXEC));
        if (connection.is_open())
            connections.emplace(name_of(peer), std::move(connection));
        else if (errno != ECONNABORTED)
            return connections;
    }
}

Lifeline::Lifeline(const std::string& address, int port)
    : socket_(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
    probe_when_silent(socket_);
    sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
    const std::string failure = fmt::format("cannot reach allot at {}:{}", address, port);
    if (inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1)
        throw std::system_error(EAFNOSUPPORT, std::generic_category(), failure);
    checked(connect(socket_.get(), generic(peer), sizeof peer), failure);
}

std::string Lifeline::name() const {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(getsockname(socket_.get(), generic(address), &size), "getsockname");
    return name_of(address);
}

void Lifeline::wait_until_broken() const {
    for (char byte = 0; TEMP_FAILURE_RETRY(read(socket_.get(), &byte, 1)) > 0;) {
    }
}

} // namespace allot::parent
