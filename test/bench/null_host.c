/* The yardstick for allotd: a PMIx server that says yes to every request, and keeps nothing. */
#include <pmix.h>
#include <pmix_server.h>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static pmix_info_t allocation_id;

static pmix_status_t allocate(const pmix_proc_t* client, pmix_alloc_directive_t directive,
                              const pmix_info_t data[], size_t ndata, pmix_info_cbfunc_t reply,
                              void* context) {
    (void)client, (void)data, (void)ndata;
    if (directive == PMIX_ALLOC_NEW)
        reply(PMIX_SUCCESS, &allocation_id, 1, context, NULL, NULL);
    else
        reply(PMIX_SUCCESS, NULL, 0, context, NULL, NULL);
    return PMIX_SUCCESS;
}

static void admit(pmix_info_t* info, size_t ninfo, pmix_tool_connection_cbfunc_t reply,
                  void* context) {
    (void)info, (void)ninfo;
    pmix_proc_t tool = {"tool", 0};
    reply(PMIX_SUCCESS, &tool, context);
}

static void check(int failed, const char* what) {
    if (failed) {
        fprintf(stderr, "null_host: cannot %s\n", what);
        exit(1);
    }
}

static void write_uri(const char* path) {
    const pmix_proc_t self = {"null-host", 0};
    pmix_value_t* uri = NULL;
    check(PMIx_Get(&self, PMIX_SERVER_URI, NULL, 0, &uri) != PMIX_SUCCESS, "get its own URI");

    char draft[4096];
    snprintf(draft, sizeof draft, "%s.new", path);
    FILE* file = fopen(draft, "w");
    check(!file || fprintf(file, "%s\n", uri->data.string) < 0 || fclose(file) != 0 ||
              rename(draft, path) != 0,
          "write the URI file");
    PMIX_VALUE_RELEASE(uri);
}

/* As in allotd, a reply does not wait for the last one to be acknowledged. */
int accept(int listener, struct sockaddr* address, socklen_t* size) { // NOLINT: libc's names
    const int connection = (int)syscall(SYS_accept4, listener, address, size, 0);
    const int on = 1;
    if (connection >= 0)
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return connection;
}

int main(int argc, char** argv) {
    check(argc != 3 || strcmp(argv[1], "--uri-file") != 0, "start without --uri-file FILE");

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    /* A newer library copies a longer module than these headers declare. */
    static union {
        pmix_server_module_t module;
        char padding[1024];
    } host = {.module = {.allocate = allocate, .tool_connected = admit}};
    const pmix_rank_t rank = 0;
    pmix_info_t options[2];
    memset(options, 0, sizeof options);
    PMIx_Info_load(&options[0], PMIX_SERVER_NSPACE, "null-host", PMIX_STRING);
    PMIx_Info_load(&options[1], PMIX_SERVER_RANK, &rank, PMIX_PROC_RANK);
    PMIx_Info_load(&allocation_id, PMIX_ALLOC_ID, "1", PMIX_STRING);
    check(PMIx_server_init(&host.module, options, 2) != PMIX_SUCCESS, "start PMIx");
    write_uri(argv[2]);

    int received = 0;
    sigwait(&endings, &received);
    return PMIx_server_finalize() == PMIX_SUCCESS ? 0 : 1;
}
