#ifndef AFFINITY_H
#define AFFINITY_H

#include <stdio.h>

/* The CPUs that the kernel lets this process use, such as "0-3,8". */
static inline void read_affinity(char cpus[static 256]) {
    char line[4096];
    FILE* status = fopen("/proc/self/status", "r");
    cpus[0] = '\0';
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "Cpus_allowed_list: %255s", cpus);
    if (status)
        fclose(status);
}

#endif
