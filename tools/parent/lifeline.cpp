#include "tools/parent/lifeline.hpp"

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

sockaddr_in own_address(const Descriptor& socket) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(getsockname(socket.get(), generic(address), &size), "getsockname");
    return address;
}

std::string name_of(const sockaddr_in& address) {
    std::array<char, INET_ADDRSTRLEN> text{};
    inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
    return fmt::format("{}:{}", text.data(), ntohs(address.sin_port));
}

/// Accepted connections inherit these settings.
Descriptor probing_socket(int flags) {
    Descriptor result(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "socket"));
    const auto set = [&](int level, int option, int value) {
        checked(setsockopt(result.get(), level, option, &value, sizeof value), "setsockopt");
    };
    set(SOL_SOCKET, SO_KEEPALIVE, 1);
    set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
    set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set(IPPROTO_TCP, TCP_KEEPCNT, 9);
    return result;
}

} // namespace

LifelineListener::LifelineListener() : socket_(probing_socket(SOCK_NONBLOCK)) {
    sockaddr_in anywhere{.sin_family = AF_INET};
    checked(bind(socket_.get(), generic(anywhere), sizeof anywhere), "bind");
    checked(listen(socket_.get(), SOMAXCONN), "listen");
}

int LifelineListener::port() const {
    return ntohs(own_address(socket_).sin_port);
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

Lifeline::Lifeline(const std::string& address, int port) : socket_(probing_socket(0)) {
    sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(port))};
    const std::string failure = fmt::format("cannot reach allot at {}:{}", address, port);
    if (inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1)
        throw std::system_error(EAFNOSUPPORT, std::generic_category(), failure);
    checked(connect(socket_.get(), generic(peer), sizeof peer), failure);
}

std::string Lifeline::name() const {
    return name_of(own_address(socket_));
}

void Lifeline::wait_until_broken() const {
    for (char byte = 0; TEMP_FAILURE_RETRY(read(socket_.get(), &byte, 1)) > 0;) {
    }
}

} // namespace allot::parent
