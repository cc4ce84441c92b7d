/* allot-preload.so. LD_PRELOAD puts it into every script and helper on the way to a launcher, and
 * would bind the launcher to whichever libpmix it needed. So it needs only libc, and hands each
 * call to allot-guest.so, which it loads once the launcher has brought its own libpmix. */
#define _GNU_SOURCE

#include <pmix_server.h>

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void* guest;
static pthread_once_t guest_once = PTHREAD_ONCE_INIT;

static void load_guest(void) {
    Dl_info self;
    char path[PATH_MAX];
    dladdr(&guest, &self);
    const char* slash = strrchr(self.dli_fname, '/');
    const int folder = slash ? (int)(slash + 1 - self.dli_fname) : 0;
    snprintf(path, sizeof path, "%.*sallot-guest.so", folder, self.dli_fname);
    guest = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!guest) {
        fprintf(stderr, "allot: %s\n", dlerror());
        guest = RTLD_NEXT;
    }
}

static void* find(const char* name) {
    pthread_once(&guest_once, load_guest);
    return dlsym(guest, name);
}

#define GUEST(function) ((__typeof__(function)*)find(#function))

pmix_status_t PMIx_server_init(pmix_server_module_t* module, pmix_info_t info[], size_t ninfo) {
    return GUEST(PMIx_server_init)(module, info, ninfo);
}

pmix_status_t PMIx_server_finalize(void) {
    return GUEST(PMIx_server_finalize)();
}

pmix_status_t PMIx_server_register_nspace(const pmix_nspace_t nspace, int nlocalprocs,
                                          pmix_info_t info[], size_t ninfo, pmix_op_cbfunc_t cbfunc,
                                          void* cbdata) {
    return GUEST(PMIx_server_register_nspace)(nspace, nlocalprocs, info, ninfo, cbfunc, cbdata);
}

void PMIx_server_deregister_nspace(const pmix_nspace_t nspace, pmix_op_cbfunc_t cbfunc,
                                   void* cbdata) {
    GUEST(PMIx_server_deregister_nspace)(nspace, cbfunc, cbdata);
}

void PMIx_server_deregister_client(const pmix_proc_t* proc, pmix_op_cbfunc_t cbfunc, void* cbdata) {
    GUEST(PMIx_server_deregister_client)(proc, cbfunc, cbdata);
}

pmix_status_t PMIx_server_setup_fork(const pmix_proc_t* proc, char*** env) {
    return GUEST(PMIx_server_setup_fork)(proc, env);
}
