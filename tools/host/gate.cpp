#include "tools/host/gate.hpp"

#include "tools/host/descriptor.hpp"

#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <chrono>
#include <optional>
#include <thread>
#include <vector>

namespace allot::host {
namespace {

constexpr timeval time_to_greet{.tv_sec = 5};
constexpr std::chrono::milliseconds pause_when_full{10};
/// A peer on a host that has crashed or is cut off counts as gone after about a minute.
constexpr int idle_seconds_before_probes = 30;
constexpr int seconds_between_probes = 10;
constexpr int probes = 3;

Admission admission;

/// The user who holds the other end of an IPv4 connection, if that end is open on this machine.
std::optional<uid_t> local_peer(int connection) {
    sockaddr_in ours{};
    sockaddr_in theirs{};
    socklen_t size = sizeof ours;
    if (getsockname(connection, reinterpret_cast<sockaddr*>(&ours), &size) < 0 ||
        ours.sin_family != AF_INET ||
        getpeername(connection, reinterpret_cast<sockaddr*>(&theirs), &size) < 0)
        return std::nullopt;

    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } question{{.nlmsg_len = sizeof question,
                .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = AF_INET,
                .sdiag_protocol = IPPROTO_TCP,
                .id = {.idiag_sport = theirs.sin_port,
                       .idiag_dport = ours.sin_port,
                       .idiag_src = {theirs.sin_addr.s_addr},
                       .idiag_dst = {ours.sin_addr.s_addr},
                       .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } answer{};
    const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    // A socket that its owner has closed is reported as root's, so the state matters.
    if (write(kernel.get(), &question, sizeof question) < 0 ||
        read(kernel.get(), &answer, sizeof answer) != sizeof answer ||
        answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        answer.body.idiag_state != TCP_ESTABLISHED)
        return std::nullopt;
    return answer.body.idiag_uid;
}

bool admits(int connection) {
    const std::optional<uid_t> user = local_peer(connection);
    if (user ? *user == geteuid() || admission.other_users : admission.other_hosts)
        return true;
    if (admission.warn)
        admission.warn(user ? fmt::format("refused a connection from uid {}", *user)
                            : "refused a connection that no user of this machine holds open");
    return false;
}

template <class Value>
void set_option(int connection, int level, int name, const Value& value) {
    setsockopt(connection, level, name, &value, sizeof value);
}

void limit_silence(int connection) {
    set_option(connection, SOL_SOCKET, SO_RCVTIMEO, time_to_greet);
    set_option(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(connection, IPPROTO_TCP, TCP_KEEPIDLE, idle_seconds_before_probes);
    set_option(connection, IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_probes);
    set_option(connection, IPPROTO_TCP, TCP_KEEPCNT, probes);
}

bool has_arrived(int connection, void* into, std::size_t size) {
    return recv(connection, into, size, MSG_PEEK | MSG_WAITALL) == static_cast<ssize_t>(size);
}

/// Waits for the whole greeting, and leaves it unread. libpmix would wait on the thread that serves
/// everyone, and 5 and 6 would try again after each timeout, for ever.
bool has_greeted(int connection) {
    constexpr std::uint32_t longest_greeting = 128 << 10;
    struct {
        std::uint32_t sender, tag, size, padding;
    } header{};
    if (!has_arrived(connection, &header, sizeof header) || header.size > longest_greeting)
        return false;
    std::vector<char> greeting(sizeof header + header.size);
    return has_arrived(connection, greeting.data(), greeting.size());
}

/// Negative if there is no connection to hand over.
int next_admitted(int listener, sockaddr* address, socklen_t* size) noexcept {
    Descriptor connection(accept4(listener, address, size, SOCK_CLOEXEC));
    if (!connection.is_open() && errno != EAGAIN)
        std::this_thread::sleep_for(pause_when_full);
    if (!connection.is_open() || !admits(connection.get()))
        return -1;
    limit_silence(connection.get());
    // Otherwise the second of two replies in a row waits some 40 ms for the peer's delayed ACK.
    set_option(connection.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    return has_greeted(connection.get()) ? connection.release() : -1;
}

} // namespace

void set_admission(Admission chosen) {
    admission = std::move(chosen);
}

} // namespace allot::host

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.

extern "C" [[gnu::visibility("default")]] int accept(int listener, sockaddr* address,
                                                     socklen_t* size) {
    const int connection = allot::host::next_admitted(listener, address, size);
    if (connection < 0)
        errno = EAGAIN; // the one failure after which every libpmix goes on listening
    return connection;
}

/// libpmix uses send only for the greeting. If that seems to succeed, the dead peer is noticed at
/// the first read, like any other.
extern "C" [[gnu::visibility("default")]] ssize_t send(int connection, const void* data,
                                                       size_t size, int flags) {
    const ssize_t sent = sendto(connection, data, size, flags | MSG_NOSIGNAL, nullptr, 0);
    return sent < 0 && (errno == EPIPE || errno == ECONNRESET) ? static_cast<ssize_t>(size) : sent;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
