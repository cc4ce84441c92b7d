/* A workflow's step with nothing but PMIx: `allot run -- spawn 4 PROGRAM...` waits for four cores,
 * runs a copy of the program on each, and exits as they did. */
#include <pmix.h>

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

/* PMIx 7 defines it. */
#ifndef PMIX_SPAWN_ALLOC
#define PMIX_SPAWN_ALLOC "pmix.spwn.alloc"
#endif

static sem_t ended;
static int exit_code = 1;

static void on_end(size_t handler, pmix_status_t event, const pmix_proc_t* source,
                   pmix_info_t info[], size_t ninfo, pmix_info_t* results, size_t nresults,
                   pmix_event_notification_cbfunc_fn_t done, void* data) {
    (void)handler, (void)event, (void)source, (void)results, (void)nresults;
    for (size_t i = 0; i < ninfo; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_EXIT_CODE))
            exit_code = info[i].value.data.integer;
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
    sem_post(&ended);
}

int main(int argc, char** argv) {
    pmix_proc_t self;
    if (argc < 3 || PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS) {
        fputs("usage: allot run -- spawn COPIES PROGRAM...\n", stderr);
        return 2;
    }
    sem_init(&ended, 0, 0);
    pmix_status_t event = PMIX_EVENT_JOB_END;
    PMIx_Register_event_handler(&event, 1, NULL, 0, on_end, NULL, NULL);

    /* Any attributes of a request may stand here. */
    pmix_info_t each;
    PMIx_Info_load(&each, PMIX_CPUS_PER_PROC, "1", PMIX_STRING);
    pmix_data_array_t request = {PMIX_INFO, 1, &each};
    pmix_info_t job;
    PMIx_Info_load(&job, PMIX_SPAWN_ALLOC, &request, PMIX_DATA_ARRAY);

    pmix_app_t app = {.cmd = argv[2], .argv = argv + 2, .maxprocs = atoi(argv[1])};
    pmix_nspace_t child;
    const pmix_status_t status = PMIx_Spawn(&job, 1, &app, 1, child);
    if (status == PMIX_SUCCESS)
        sem_wait(&ended);
    else
        fprintf(stderr, "spawn: %s\n", PMIx_Error_string(status));
    PMIx_Finalize(NULL, 0);
    return exit_code;
}
