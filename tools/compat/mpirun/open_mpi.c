/* Open MPI keeps a daemon on every node that it has used, and ends the whole job if one is lost.
 * This lets mpirun outlive a daemon whose ranks have all ended, so that its node can go.
 *
 * Open MPI has no option for that, so allot stands in for two functions of its runtime. One
 * announces a change in a process's state, and here drops the news of such a loss. The other plans
 * the routes to the daemons before each launch, and here leaves the lost ones out. */
#define _GNU_SOURCE

#include "tools/compat/mpirun/version.h"

#include <pmix_common.h>

#include <stdlib.h>

/* ORTE 4 and PRRTE 3 number these states of a process alike. */
enum {
    running = 4,
    terminated = 20,
    failed_to_start = 53, /* of a daemon, when the agent that started it ends */
    comm_failed = 56,
    unable_to_send = 64,
    no_path_to_target = 66,
    failed_to_connect = 67,
    peer_unknown = 68
};

struct orte_name {
    uint32_t job;
    uint32_t rank;
};

struct daemon {
    long ranks_started;
    long ranks_ended;
    bool is_lost;
    uint32_t job; /* once it is lost */
};

/* By their ranks. Only the runtime's event thread uses these. */
static struct daemon* daemons;
static size_t daemon_count;

static void count_rank(uint32_t daemon, uint32_t state) {
    if (daemon > INT32_MAX) /* the runtime knows of none */
        return;
    if (daemon >= daemon_count) {
        struct daemon* more = realloc(daemons, (daemon + 1) * sizeof *daemons);
        if (!more)
            return;
        daemons = more;
        while (daemon_count <= daemon)
            daemons[daemon_count++] = (struct daemon){0};
    }
    daemons[daemon].ranks_started += state == running;
    daemons[daemon].ranks_ended += state == terminated;
}

static bool is_loss(uint32_t state) {
    return state == failed_to_start || state == comm_failed || state == unable_to_send ||
           state == no_path_to_target || state == failed_to_connect || state == peer_unknown;
}

static bool is_idle(uint32_t daemon) {
    return daemon > 0 && daemon < daemon_count && daemons[daemon].ranks_started > 0 &&
           daemons[daemon].ranks_ended == daemons[daemon].ranks_started;
}

/* Once mpirun has told its daemons to exit, it waits to hear that the last of them has gone. */
static bool awaits_losses(void) {
    const bool* in_orte = dlsym(RTLD_DEFAULT, "orte_orteds_term_ordered");
    const bool* in_prrte = dlsym(RTLD_DEFAULT, "prte_prteds_term_ordered");
    return (in_orte && *in_orte) || (in_prrte && *in_prrte);
}

/* Remembers the daemon if its loss is to be hidden. */
static bool hide(struct orte_name daemon, uint32_t state) {
    if (!is_loss(state) || !is_idle(daemon.rank) || awaits_losses())
        return false;
    daemons[daemon.rank].is_lost = true;
    daemons[daemon.rank].job = daemon.job;
    return true;
}

uint32_t orte_get_proc_daemon_vpid(struct orte_name* proc);
char* orte_get_proc_hostname(struct orte_name* proc);
int orte_routed_base_route_lost(char* module, const struct orte_name* daemon);
pmix_rank_t prte_get_proc_daemon_vpid(const pmix_proc_t* proc);
int prte_rml_route_lost(pmix_rank_t daemon);

void orte_state_base_activate_proc_state(struct orte_name* proc, uint32_t state) {
    const bool is_known = is_known_orte() && proc;
    const bool is_daemon = is_known && (proc->job & 0xffff) == 0;
    if (is_known && !is_daemon)
        count_rank(NEXT(orte_get_proc_daemon_vpid)(proc), state);
    if (!is_daemon || !hide(*proc, state)) {
        NEXT(orte_state_base_activate_proc_state)(proc, state);
        return;
    }
    /* mpirun has just taken the agent's exit code for its own. */
    if (state == failed_to_start)
        *(int*)dlsym(RTLD_DEFAULT, "orte_exit_status") = 0;
    /* Under another name the node is forgotten, and so gets a new daemon if it joins again. */
    char* node = NEXT(orte_get_proc_hostname)(proc);
    if (node && *node)
        *node = *node == 'X' ? 'Y' : 'X';
}

void orte_routed_base_update_routing_plan(char* module) {
    NEXT(orte_routed_base_update_routing_plan)(module);
    for (uint32_t rank = 0; rank < daemon_count; rank++)
        if (daemons[rank].is_lost)
            NEXT(orte_routed_base_route_lost)(module, &(struct orte_name){daemons[rank].job, rank});
}

void prte_rml_compute_routing_tree(void) {
    NEXT(prte_rml_compute_routing_tree)();
    for (uint32_t rank = 0; rank < daemon_count; rank++)
        if (daemons[rank].is_lost)
            NEXT(prte_rml_route_lost)(rank);
}

void prte_state_base_activate_proc_state(pmix_proc_t* proc, uint32_t state) {
    const char* job = is_known_prrte() && proc ? strrchr(proc->nspace, '@') : NULL;
    const bool is_daemon = job && strcmp(job, "@0") == 0;
    if (job && !is_daemon)
        count_rank(NEXT(prte_get_proc_daemon_vpid)(proc), state);
    if (!is_daemon || !hide((struct orte_name){.rank = proc->rank}, state))
        NEXT(prte_state_base_activate_proc_state)(proc, state);
}

/* In a batch job PRRTE refuses to add any host unless all nodes have the same number of slots. It
 * needs that number only for a host that is given none, and allot always gives one. */
int prte_ras_base_add_hosts(void* job) {
    bool* is_batch_job = is_known_prrte() ? dlsym(RTLD_DEFAULT, "prte_managed_allocation") : NULL;
    if (!is_batch_job || !*is_batch_job)
        return NEXT(prte_ras_base_add_hosts)(job);
    *is_batch_job = false;
    const int result = NEXT(prte_ras_base_add_hosts)(job);
    *is_batch_job = true;
    return result;
}
