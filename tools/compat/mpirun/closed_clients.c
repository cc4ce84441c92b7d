/* If a launcher deregisters a client before libpmix 4 has noticed its end, libpmix closes its
 * socket but keeps its event, and never hears the next child that gets the same descriptor. A job
 * that spawns again and again then hangs, without allot too. So the launcher waits, a second at
 * most. */
#define _GNU_SOURCE

#include "tools/compat/mpirun/version.h"

#include <pmix.h>
#include <pmix_server.h>

#include <dirent.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* Clients connect from this host, and other daemons do not. */
static bool is_ended_client(int descriptor) {
    struct pollfd ended = {descriptor, POLLRDHUP, 0};
    struct sockaddr_in own = {0};
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof own;
    return poll(&ended, 1, 0) == 1 && (ended.revents & POLLRDHUP) != 0 &&
           getsockname(descriptor, (struct sockaddr*)&own, &size) == 0 &&
           own.sin_family == AF_INET &&
           getpeername(descriptor, (struct sockaddr*)&peer, &size) == 0 &&
           own.sin_addr.s_addr == peer.sin_addr.s_addr;
}

static void await_closed_clients(void) {
    DIR* descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    int pauses_left = 1000;
    for (const struct dirent* entry; (entry = readdir(descriptors));)
        while (is_ended_client((int)strtol(entry->d_name, NULL, 10)) && pauses_left-- > 0)
            usleep(1000);
    closedir(descriptors);
}

void PMIx_server_deregister_client(const pmix_proc_t* proc, pmix_op_cbfunc_t cbfunc, void* cbdata) {
    if (NEXT(PMIx_Get_version) && strstr(NEXT(PMIx_Get_version)(), "OpenPMIx 4."))
        await_closed_clients();
    NEXT(PMIx_server_deregister_client)(proc, cbfunc, cbdata);
}
