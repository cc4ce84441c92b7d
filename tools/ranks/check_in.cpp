#include "tools/ranks/check_in.hpp"

#include "tools/process/packets.hpp"

namespace allot::ranks {
namespace {

using process::checked;
using process::Descriptor;

/// Makes a socket, and connects or binds it to a name of the abstract namespace.
template <class Call>
Descriptor socket_at(const std::string& name, Call call) {
    const sockaddr_un address = process::abstract_address(name);
    Descriptor made{checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "socket")};
    checked(call(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), name);
    return made;
}

} // namespace

std::vector<Descriptor> check_in(const std::string& name, const CheckIn& rank) {
    Descriptor daemon = socket_at(name, connect);
    process::send_packet(daemon.get(), rank);
    bool may_run = false;
    std::optional<std::vector<Descriptor>> held = process::receive_packet(daemon.get(), may_run);
    if (!held || !may_run)
        return {};
    held->insert(held->begin(), std::move(daemon));
    return std::move(*held);
}

Descriptor listen_for_ranks(const std::string& name) {
    Descriptor listener = socket_at(name, bind);
    checked(listen(listener.get(), SOMAXCONN), name);
    return listener;
}

Descriptor accept_rank(int listener) {
    Descriptor rank{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
    ucred peer{};
    socklen_t size = sizeof peer;
    const bool is_ours =
        getsockopt(rank.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
    return is_ours ? std::move(rank) : Descriptor{};
}

std::optional<CheckIn> receive_check_in(int connection) {
    CheckIn rank;
    if (!process::receive_packet(connection, rank))
        return std::nullopt;
    rank.nspace.back() = '\0';
    return rank;
}

void answer_check_in(int connection, bool may_run, const Descriptor& lifeline) {
    const int file = lifeline.get();
    process::send_packet(connection, may_run, {&file, lifeline.is_open() ? 1U : 0U});
}

} // namespace allot::ranks
