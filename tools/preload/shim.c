/* allot-preload.so. LD_PRELOAD puts it into every script and helper on the way to a launcher, and
 * would bind the launcher to whichever libpmix it needed. So it needs only libc, and hands each
 * call to allot-guest.so, which it loads once the launcher has brought its own libpmix. */
#define _GNU_SOURCE

#include <pmix_server.h>

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static __typeof__(execve)* next_execve;

/* dlsym is not safe to call after a fork. */
__attribute__((constructor)) static void find_execve(void) {
    next_execve = (__typeof__(execve)*)dlsym(RTLD_NEXT, "execve");
}

enum { MAX_CPUS = 8192 };

/* `list` is numbers with commas. */
static void bind_to(const char* list) {
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = {0};
    for (char* end; *list; list = *end ? end + 1 : end)
        CPU_SET_S(strtoul(list, &end, 10), sizeof cpus, cpus);
    sched_setaffinity(0, sizeof cpus, cpus);
}

/* A launcher binds a rank between fork and execve, so this is the one place at which the rank can
 * be moved to other cores before it runs. launch_cores.cpp asks for that in the first variable. */
int execve(const char* path, char* const argv[], char* const envp[]) {
    static const char move[] = "ALLOT_WRAP_MOVE_TO=";
    if (envp && envp[0] && strncmp(envp[0], move, sizeof move - 1) == 0)
        bind_to(*envp++ + sizeof move - 1);
    if (!next_execve) /* called from another library's constructor */
        find_execve();
    return next_execve(path, argv, envp);
}

/* Open MPI 4 gives the list of nodes to a daemon that it adds, on its command line, and then takes
 * all daemons to have it. The older ones die at the next spawn that names the new node. So the list
 * is sent again with each job after the first. */
int orte_odls_base_default_get_add_procs_data(void* message, uint32_t job) {
    bool* is_known = dlsym(RTLD_DEFAULT, "orte_nidmap_communicated");
    if (is_known && (job & 0xffff) > 1)
        *is_known = false;
    int (*next)(void*, uint32_t) = (int (*)(void*, uint32_t))dlsym(RTLD_NEXT, __func__);
    return next(message, job);
}
