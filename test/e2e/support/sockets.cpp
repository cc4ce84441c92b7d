#include "test/e2e/support/sockets.hpp"

#include "tools/net/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <sstream>

namespace allot::test {
namespace {

using process::Descriptor;

void wait_until_readable(const Descriptor& socket) {
    pollfd wanted{socket.get(), POLLIN};
    ck_assert_int_eq(
        poll(&wanted, 1, static_cast<int>(std::chrono::milliseconds(patience).count())), 1);
}

} // namespace

int port_of(const Daemon& daemon) {
    return std::stoi(daemon.uri().substr(daemon.uri().rfind(':') + 1));
}

Descriptor connect_to(const Daemon& daemon, const char* address) {
    Descriptor peer(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in where{AF_INET, htons(port_of(daemon)), {inet_addr(address)}};
    ck_assert_int_eq(connect(peer.get(), reinterpret_cast<const sockaddr*>(&where), sizeof where),
                     0);
    return peer;
}

void send_bytes(const Descriptor& connection, std::string_view bytes) {
    ck_assert_int_eq(send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL),
                     bytes.size());
}

std::string receive_bytes(const Descriptor& connection) {
    wait_until_readable(connection);
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(0, read(connection.get(), bytes.data(), bytes.size())));
    return bytes;
}

std::string greeting_for(const Daemon& daemon) {
    const Descriptor listener = net::listen_on("127.0.0.1", 0);
    const std::string uri =
        fmt::format("{};tcp4://127.0.0.1:{}", daemon.uri().substr(0, daemon.uri().find(';')),
                    net::port_of(listener.get()));
    const Process tool(daemon.launch("allot", {"status", "--server", uri}));
    wait_until_readable(listener);
    return receive_bytes(Descriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
}

std::size_t unread_bytes(const Daemon& daemon) {
    const std::string port = fmt::format(":{:04X}", port_of(daemon));
    const std::string established = "01";
    std::size_t total = 0;
    std::istringstream sockets(contents("/proc/net/tcp"));
    for (std::string number, local, remote, state, queues, rest;
         sockets >> number >> local >> remote >> state >> queues && std::getline(sockets, rest);)
        if (local.ends_with(port) && state == established)
            total += std::stoul(queues.substr(queues.find(':') + 1), nullptr, 16);
    return total;
}

} // namespace allot::test
