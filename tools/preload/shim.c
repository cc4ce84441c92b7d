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

/* Two copies of PMIx in one process would crash it. */
static void refuse_if_built_in(const void* caller) {
    Dl_info from;
    Dl_info found;
    void* library = dladdr(caller, &from) ? dlopen(from.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const void* version = library ? dlsym(library, "PMIx_Get_version") : NULL;
    if (!version || !dladdr(version, &found) || strstr(found.dli_fname, "libpmix."))
        return;
    fprintf(stderr,
            "allot wrap: this launcher has PMIx built into %s, where allot cannot reach it; use an "
            "MPI that is built on a shared libpmix, or start the program with `allot exec`\n",
            found.dli_fname);
    _exit(2);
}

pmix_status_t PMIx_server_init(pmix_server_module_t* module, pmix_info_t info[], size_t ninfo) {
    refuse_if_built_in(__builtin_return_address(0));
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
