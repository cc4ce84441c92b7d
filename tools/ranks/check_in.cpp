#include "tools/ranks/check_in.hpp"

#include <sys/un.h>

namespace allot::ranks {
namespace {

using process::checked;
using process::Descriptor;

/// Makes a socket, and connects or binds it to a name of the abstract namespace.
template <class Call>
Descriptor socket_at(const std::string& name, Call call) {
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    Descriptor made{checked(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "socket")};
    checked(call(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), name);
    return made;
}

} // namespace

Descriptor check_in(const std::string& name, const CheckIn& rank) {
    Descriptor daemon = socket_at(name, connect);
    char may_run = 0;
    send(daemon.get(), &rank, sizeof rank, MSG_NOSIGNAL);
    recv(daemon.get(), &may_run, 1, 0);
    return may_run != 0 ? std::move(daemon) : Descriptor{};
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
    if (TEMP_FAILURE_RETRY(recv(connection, &rank, sizeof rank, 0)) != sizeof rank)
        return std::nullopt;
    rank.nspace.back() = '\0';
    return rank;
}

void answer_check_in(int connection, bool may_run) {
    const char answer = may_run ? 1 : 0;
    send(connection, &answer, 1, MSG_NOSIGNAL);
}

} // namespace allot::ranks
