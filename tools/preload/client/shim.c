/* allot-client.so, which srun passes on to its tasks. Like allot-preload.so it needs only libc, and
 * loads allot-client-calls.so once a program has brought its own libpmix. */
#define _GNU_SOURCE

#include <pmix.h>

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void* calls;
static pthread_once_t calls_once = PTHREAD_ONCE_INIT;

static void load_calls(void) {
    Dl_info self;
    char path[PATH_MAX];
    dladdr(&calls, &self);
    snprintf(path, sizeof path, "%.*s-calls.so", (int)(strlen(self.dli_fname) - strlen(".so")),
             self.dli_fname);
    calls = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!calls) {
        fprintf(stderr, "allot: %s\n", dlerror());
        calls = RTLD_NEXT;
    }
}

static void* find(const char* name) {
    pthread_once(&calls_once, load_calls);
    return dlsym(calls, name);
}

#define OURS(function) ((__typeof__(function)*)find(#function))

pmix_status_t PMIx_Init(pmix_proc_t* proc, pmix_info_t info[], size_t ninfo) {
    return OURS(PMIx_Init)(proc, info, ninfo);
}

pmix_status_t PMIx_Finalize(const pmix_info_t info[], size_t ninfo) {
    return OURS(PMIx_Finalize)(info, ninfo);
}

pmix_status_t PMIx_Allocation_request(pmix_alloc_directive_t directive, pmix_info_t* info,
                                      size_t ninfo, pmix_info_t** results, size_t* nresults) {
    return OURS(PMIx_Allocation_request)(directive, info, ninfo, results, nresults);
}

pmix_status_t PMIx_Allocation_request_nb(pmix_alloc_directive_t directive, pmix_info_t* info,
                                         size_t ninfo, pmix_info_cbfunc_t cbfunc, void* cbdata) {
    return OURS(PMIx_Allocation_request_nb)(directive, info, ninfo, cbfunc, cbdata);
}

pmix_status_t PMIx_Query_info(pmix_query_t queries[], size_t nqueries, pmix_info_t** results,
                              size_t* nresults) {
    return OURS(PMIx_Query_info)(queries, nqueries, results, nresults);
}

pmix_status_t PMIx_Query_info_nb(pmix_query_t queries[], size_t nqueries, pmix_info_cbfunc_t cbfunc,
                                 void* cbdata) {
    return OURS(PMIx_Query_info_nb)(queries, nqueries, cbfunc, cbdata);
}
