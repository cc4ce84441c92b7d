/* allot-mpirun.so lets mpirun outlive a daemon whose node allot has given back to Slurm.
 * tools/batch/launcher_daemons.hpp says how it learns which those are.
 *
 * Open MPI has no option for this, so the library stands in for two functions of its runtime. One
 * announces a change in a process's state, and here drops the news of such a loss. The other plans
 * the routes to the daemons before each launch, and here leaves the lost ones out. */
#define _GNU_SOURCE

#include "tools/compat/version.h"

#include <pmix_common.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The states of a lost connection, which ORTE 4 and PRRTE 3 number alike. */
enum {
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

/* Only the runtime's event thread uses these. */
static struct orte_name* lost;
static size_t lost_count;

static bool is_excused(uint32_t daemon, uint32_t state) {
    const char* folder = getenv("ALLOT_RUNTIME_DIR");
    if (!folder ||
        !(state == comm_failed || state == unable_to_send || state == no_path_to_target ||
          state == failed_to_connect || state == peer_unknown))
        return false;
    char link[PATH_MAX];
    snprintf(link, sizeof link, "%s/daemon-%d-%u", folder, (int)getpid(), daemon);
    return access(link, F_OK) == 0;
}

/* Once mpirun has told its daemons to exit, it waits to hear that the last of them has gone. */
static bool awaits_losses(void) {
    const bool* in_orte = dlsym(RTLD_DEFAULT, "orte_orteds_term_ordered");
    const bool* in_prrte = dlsym(RTLD_DEFAULT, "prte_prteds_term_ordered");
    return (in_orte && *in_orte) || (in_prrte && *in_prrte);
}

/* Remembers the daemon if its loss is to be hidden. */
static bool hide(struct orte_name daemon, uint32_t state) {
    if (!is_excused(daemon.rank, state) || awaits_losses())
        return false;
    struct orte_name* longer = realloc(lost, (lost_count + 1) * sizeof *lost);
    if (!longer)
        return false;
    lost = longer;
    lost[lost_count++] = daemon;
    return true;
}

char* orte_get_proc_hostname(struct orte_name* proc);
int orte_routed_base_route_lost(char* module, const struct orte_name* daemon);
int prte_rml_route_lost(pmix_rank_t daemon);

void orte_state_base_activate_proc_state(struct orte_name* proc, uint32_t state) {
    if (!is_known_orte() || !proc || !hide(*proc, state)) {
        NEXT(orte_state_base_activate_proc_state)(proc, state);
        return;
    }
    /* Under another name the node is forgotten, and so gets a new daemon if it joins again. */
    char* node = NEXT(orte_get_proc_hostname)(proc);
    if (node && *node)
        *node = *node == 'X' ? 'Y' : 'X';
}

void orte_routed_base_update_routing_plan(char* module) {
    NEXT(orte_routed_base_update_routing_plan)(module);
    for (size_t i = 0; i < lost_count; i++)
        NEXT(orte_routed_base_route_lost)(module, &lost[i]);
}

void prte_rml_compute_routing_tree(void) {
    NEXT(prte_rml_compute_routing_tree)();
    for (size_t i = 0; i < lost_count; i++)
        NEXT(prte_rml_route_lost)(lost[i].rank);
}

void prte_state_base_activate_proc_state(pmix_proc_t* proc, uint32_t state) {
    if (!is_known_prrte() || !proc || !hide((struct orte_name){.rank = proc->rank}, state))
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
