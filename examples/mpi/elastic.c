/* An MPI program that grows and shrinks. In each round it asks for cores, spawns a worker on each,
 * has the workers integrate pi, and gives the cores back.
 *
 *     allot wrap -- mpirun -n 1 --bind-to core ./elastic [WORKERS [ROUNDS]]
 */
#include "affinity.h"

#include <allot.h>
#include <mpi.h>
#include <pmix.h>

#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 1000000, PLACE = 520 };

static void request(pmix_alloc_directive_t directive, pmix_info_t attributes[], size_t count) {
    pmix_info_t* answer;
    size_t size;
    const pmix_status_t status =
        PMIx_Allocation_request(directive, attributes, count, &answer, &size);
    if (status != PMIX_SUCCESS) {
        fprintf(stderr, "elastic: allot answered %s\n", PMIx_Error_string(status));
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    PMIX_INFO_FREE(answer, size);
}

static void lead_round(char* program, int count) {
    /* Being ephemeral, the cores are given back even if this job crashes. */
    pmix_info_t cores[] = {{PMIX_ALLOC_NUM_CPUS, .value = {PMIX_UINT64, .data.uint64 = count}},
                           {PMIX_TIMEOUT, .value = {PMIX_INT, .data.integer = 30}},
                           {ALLOT_EPHEMERAL, .value = {PMIX_BOOL, .data.flag = true}}};
    request(PMIX_ALLOC_NEW, cores, 3);

    /* A spawn goes on the idle slots that its job holds. */
    MPI_Comm workers;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, count, MPI_INFO_NULL, 0, MPI_COMM_SELF, &workers,
                   MPI_ERRCODES_IGNORE);
    char places[count][PLACE];
    double pi;
    MPI_Gather(NULL, 0, MPI_CHAR, places, PLACE, MPI_CHAR, MPI_ROOT, workers);
    MPI_Reduce(NULL, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_ROOT, workers);
    MPI_Comm_disconnect(&workers);
    for (int i = 0; i < count; i++)
        printf("worker %d: ran on %s\n", i, places[i]);
    printf("pi is %.9f\n", pi);

    /* This returns once the workers have gone. */
    request(PMIX_ALLOC_RELEASE, NULL, 0);
}

static void lead(char* program, int workers, int rounds) {
    /* MPI has done this already, and PMIx counts the calls. */
    pmix_proc_t self;
    PMIx_Init(&self, NULL, 0);
    for (int round = 0; round < rounds; round++)
        lead_round(program, workers);
    PMIx_Finalize(NULL, 0);
}

static void work(MPI_Comm leader, char place[static PLACE]) {
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double sum = 0;
    for (int step = rank; step < STEPS; step += size) {
        const double x = (step + 0.5) / STEPS;
        sum += 4 / (1 + x * x) / STEPS;
    }
    MPI_Gather(place, PLACE, MPI_CHAR, NULL, 0, MPI_CHAR, 0, leader);
    MPI_Reduce(&sum, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, leader);
    MPI_Comm_disconnect(&leader);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm leader;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&leader);

    char node[256] = "", cpus[256], place[PLACE] = "";
    gethostname(node, sizeof node - 1);
    read_affinity(cpus);
    snprintf(place, PLACE, "%s:%s", node, cpus);

    if (leader != MPI_COMM_NULL) {
        work(leader, place);
    } else if (rank == 0) {
        printf("leader: runs on %s\n", place);
        lead(argv[0], argc > 1 ? atoi(argv[1]) : 1, argc > 2 ? atoi(argv[2]) : 2);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
