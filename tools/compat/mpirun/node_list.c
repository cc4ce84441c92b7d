#define _GNU_SOURCE

#include "tools/compat/mpirun/version.h"

#include <stdint.h>

/* Open MPI 4 gives the list of nodes to a daemon that it adds, on its command line, and then takes
 * all daemons to have it. The older ones die at the next spawn that names the new node. So the list
 * is sent again with each job after the first. */
int orte_odls_base_default_get_add_procs_data(void* message, uint32_t job) {
    bool* is_sent = is_known_orte() ? dlsym(RTLD_DEFAULT, "orte_nidmap_communicated") : NULL;
    if (is_sent && (job & 0xffff) > 1)
        *is_sent = false;
    return NEXT(orte_odls_base_default_get_add_procs_data)(message, job);
}
