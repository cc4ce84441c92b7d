/* A PMIx server that gains allocation from the plugin, and keeps a query of its own.
 *
 *     host PLUGIN [CLUSTER]
 *
 * It prints its URI, and serves PMIx tools until SIGINT or SIGTERM. See docs/embedding.md.
 */
#include <allot.h>
#include <pmix.h>
#include <pmix_server.h>

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE_KEY "example.site"

static const allot_plugin_t* plugin;
static allot_t* allot;

static pmix_status_t allocate(const pmix_proc_t* client, pmix_alloc_directive_t directive,
                              const pmix_info_t data[], size_t ndata, pmix_info_cbfunc_t reply,
                              void* reply_data) {
    return plugin->allocate(allot, client, directive, data, ndata, reply, reply_data);
}

/* The first key decides who answers. */
static pmix_status_t query(pmix_proc_t* client, pmix_query_t* queries, size_t nqueries,
                           pmix_info_cbfunc_t reply, void* reply_data) {
    static pmix_info_t site = {.key = SITE_KEY,
                               .value = {PMIX_STRING, .data.string = "Exampleton"}};
    const char* key = nqueries > 0 && queries->keys && queries->keys[0] ? queries->keys[0] : "";
    if (plugin->answers(key))
        return plugin->query(allot, client, queries, nqueries, reply, reply_data);
    if (strcmp(key, SITE_KEY) != 0)
        return PMIX_ERR_NOT_SUPPORTED;
    reply(PMIX_SUCCESS, &site, 1, reply_data, NULL, NULL);
    return PMIX_SUCCESS;
}

/* Each tool is a namespace of its own. */
static void tool_connected(pmix_info_t* info, size_t ninfo, pmix_tool_connection_cbfunc_t reply,
                           void* reply_data) {
    static unsigned tools;
    pmix_proc_t tool = {.rank = 0};
    (void)info, (void)ninfo;
    snprintf(tool.nspace, sizeof tool.nspace, "tool%u", ++tools);
    reply(PMIX_SUCCESS, &tool, reply_data);
}

static void tool_left(pmix_proc_t tool) {
    tool.rank = PMIX_RANK_WILDCARD;
    plugin->gone(allot, &tool);
}

/* One event may tell of several peers. */
static void lost(size_t handler, pmix_status_t event, const pmix_proc_t* source, pmix_info_t info[],
                 size_t ninfo, pmix_info_t results[], size_t nresults,
                 pmix_event_notification_cbfunc_fn_t done, void* done_data) {
    (void)handler, (void)event, (void)results, (void)nresults;
    tool_left(*source);
    for (size_t i = 0; i < ninfo; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_PROCID))
            tool_left(*info[i].value.data.proc);
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, done_data);
}

static void require(bool fine, const char* otherwise) {
    if (!fine) {
        fprintf(stderr, "host: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char** argv) {
    require(argc >= 2, "usage: host PLUGIN [CLUSTER]");
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    void* library = dlopen(argv[1], RTLD_NOW);
    plugin = library ? dlsym(library, ALLOT_PLUGIN_SYMBOL) : NULL;
    require(plugin, dlerror());
    require(plugin->abi == ALLOT_ABI && plugin->size >= sizeof *plugin, "the plugin's ABI differs");
    char error[512];
    const allot_option_t options[] = {{ALLOT_OPTION_CLUSTER, argv[2]},
                                      {ALLOT_OPTION_HOST_KEYS, SITE_KEY}};
    allot = plugin->open(options, 2, NULL, error, sizeof error);
    require(allot, error);

    /* A newer libpmix reads a longer module than these headers declare, so pad it with zeros. */
    static pmix_server_module_t module[2] = {
        {.allocate = allocate, .query = query, .tool_connected = tool_connected}};
    pmix_info_t print_uri = {PMIX_TCP_REPORT_URI, .value = {PMIX_STRING, .data.string = "-"}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    require(PMIx_server_init(module, &print_uri, 1) == PMIX_SUCCESS, "PMIx_server_init failed");
    pmix_status_t loss = PMIX_ERR_LOST_CONNECTION;
    PMIx_Register_event_handler(&loss, 1, NULL, 0, lost, NULL, NULL);

    int ending;
    sigwait(&endings, &ending);
    plugin->stop(allot);
    PMIx_server_finalize();
    plugin->close(allot);
    return EXIT_SUCCESS;
}
