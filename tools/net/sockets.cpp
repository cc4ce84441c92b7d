#include "tools/net/sockets.hpp"

#include "matcher/text/words.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <memory>

namespace allot::net {

process::Descriptor listen_on(const std::string& address, int port) {
    const std::string failure = fmt::format("cannot listen on {} at port {}", address, port);
    process::Descriptor listener(
        process::checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), failure));
    set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    const sockaddr_in where{AF_INET, htons(port), {inet_addr(address.c_str())}};
    process::checked(bind(listener.get(), reinterpret_cast<const sockaddr*>(&where), sizeof where),
                     failure);
    process::checked(listen(listener.get(), SOMAXCONN), failure);
    return listener;
}

int port_of(int socket) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    const bool is_ipv4 = getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
                         address.sin_family == AF_INET;
    return is_ipv4 ? ntohs(address.sin_port) : 0;
}

std::string text_of(in_addr address) {
    std::array<char, INET_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET, &address, text.data(), text.size());
}

std::string resolve(const std::string& host) {
    const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int error = getaddrinfo(host.c_str(), nullptr, &wanted, &first))
        throw std::runtime_error(
            fmt::format("cannot resolve {}: {}", quote(host), gai_strerror(error)));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
    return text_of(reinterpret_cast<const sockaddr_in*>(first->ai_addr)->sin_addr);
}

} // namespace allot::net
