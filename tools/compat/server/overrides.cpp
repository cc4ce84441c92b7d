// libpmix has no hooks for its sockets, so a program that links this file stands in for a few of
// the functions that libpmix calls. Each passes the call on unchanged unless this process is a
// server on a known release, and the call concerns that server. Three lead to the gate. The others
// act only if the release has the defect that they are for.

#include "tools/compat/server/overrides.hpp"
#include "tools/compat/server/releases.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>
#include <sys/epoll.h>

#include <algorithm>

namespace allot::compat {
namespace {

std::atomic<gate::Gate*> installed_gate = nullptr;
thread_local bool takes_one_event = false;

const Defects& loaded_defects() {
    static const Defects defects = defects_of(pmix::loaded_version());
    return defects;
}

/// The definition that this file hides.
template <class Function>
Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool asks_for_attributes(const pmix_query_t& query) {
    return query.keys != nullptr && query.keys[0] != nullptr &&
           std::string_view(query.keys[0]) == PMIX_QUERY_ATTRIBUTE_SUPPORT;
}

} // namespace

gate::Gate& install_gate(std::unique_ptr<gate::Gate> gate) {
    if (!is_known(pmix::loaded_version()))
        throw std::runtime_error(
            fmt::format("cannot guard a PMIx server on {}; this allot knows OpenPMIx 4.2 to 7",
                        PMIx_Get_version()));
    installed_gate = gate.release();
    return *installed_gate;
}

void guard_event_loop() {
    takes_one_event = loaded_defects().frees_fence_twice;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

/// Gives the gate the listening socket, which `accept` needs.
int listen(int socket, int backlog) noexcept {
    static const auto next = next_definition<int(int, int)>("listen");
    const int result = next(socket, backlog);
    if (gate::Gate* gate = installed_gate; gate != nullptr && result == 0)
        gate->replace_listener(socket);
    return result;
}

/// libpmix believes the uid that a peer claims, waits for a greeting on the thread
/// that serves everyone, and stops listening for good when it runs out of descriptors.
int accept(int listener, sockaddr* address, socklen_t* size) {
    static const auto next = next_definition<int(int, sockaddr*, socklen_t*)>("accept");
    gate::Gate* gate = installed_gate;
    if (gate == nullptr || !gate->is_listener(listener))
        return next(listener, address, size);
    process::Descriptor connection = gate->accept();
    // libpmix 5 prints the address even if there is no connection.
    *address = {AF_INET};
    getpeername(connection.get(), address, size);
    errno = EAGAIN; // the one failure after which every libpmix goes on listening
    return connection.release();
}

/// libpmix sends its replies this way, and queues them without limit for a peer that does not read.
ssize_t writev(int descriptor, const iovec* first, int count) {
    static const auto next = next_definition<ssize_t(int, const iovec*, int)>("writev");
    gate::Gate* gate = installed_gate;
    if (gate == nullptr || !gate->is_peer(descriptor))
        return next(descriptor, first, count);
    const std::span pieces(first, count);
    gate->write(descriptor, pieces);
    return static_cast<ssize_t>(gate::size_of(pieces));
}

/// libpmix answers a greeting this way. If the answer to a dead tool seems to go out, it notices
/// the death at its next read, and does not crash.
ssize_t send(int socket, const void* data, size_t size, int flags) {
    static const auto next = next_definition<ssize_t(int, const void*, size_t, int)>("send");
    const ssize_t sent = next(socket, data, size, flags);
    const int error = errno;
    const gate::Gate* gate = installed_gate;
    const bool is_hidden = sent < 0 && (error == EPIPE || error == ECONNRESET) && gate != nullptr &&
                           loaded_defects().crashes_on_lost_tool && gate->is_peer(socket);
    errno = error;
    return is_hidden ? static_cast<ssize_t>(size) : sent;
}

/// With one event a turn, libpmix has dealt with the loss of one rank before it sees the next.
int epoll_wait(int poller, epoll_event* events, int most, int timeout) {
    static const auto next = next_definition<int(int, epoll_event*, int, int)>("epoll_wait");
    return next(poller, events, takes_one_event ? 1 : most, timeout);
}

pmix_status_t PMIx_Query_info_nb(pmix_query_t* queries, size_t count, pmix_info_cbfunc_t reply,
                                 void* reply_data) {
    static const auto next = next_definition<decltype(PMIx_Query_info_nb)>("PMIx_Query_info_nb");
    if (installed_gate != nullptr && loaded_defects().crashes_on_attribute_query &&
        std::ranges::any_of(std::span(queries, count), asks_for_attributes))
        return PMIX_ERR_NOT_SUPPORTED;
    return next(queries, count, reply, reply_data);
}

} // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

} // namespace allot::compat
