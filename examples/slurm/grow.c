/* An MPI program that changes its number of nodes while it runs. For each number among its
 * arguments it gives back what it has, gets a core on that many nodes, and computes pi on them.
 * Any other argument is a shell command, which it runs meanwhile.
 *
 *     allot wrap --grow 2 -- mpirun -n 1 --bind-to core ./grow 4 squeue 2
 */
#include <allot.h>
#include <mpi.h>
#include <pmix.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 1000000, NAME = 64 };

static void ask(pmix_alloc_directive_t directive, pmix_info_t attributes[], size_t count) {
    pmix_info_t* answer;
    size_t size;
    if (PMIx_Allocation_request(directive, attributes, count, &answer, &size) != PMIX_SUCCESS) {
        fprintf(stderr, "grow: the request was refused; `allot wrap -v` says why\n");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    PMIX_INFO_FREE(answer, size);
}

static void compute_on(int nodes, char* program) {
    /* If the job has too few nodes, this waits while allot gets the others from Slurm. */
    pmix_info_t shape[] = {{PMIX_ALLOC_NUM_NODES, .value = {PMIX_INT, .data.integer = nodes}},
                           {ALLOT_EXCLUSIVE, .value = {PMIX_BOOL, .data.flag = false}}};
    ask(PMIX_ALLOC_NEW, shape, 2);

    MPI_Comm workers;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, nodes, MPI_INFO_NULL, 0, MPI_COMM_SELF, &workers,
                   MPI_ERRCODES_IGNORE);
    char hosts[nodes][NAME];
    double pi;
    MPI_Gather(NULL, 0, MPI_CHAR, hosts, NAME, MPI_CHAR, MPI_ROOT, workers);
    MPI_Reduce(NULL, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_ROOT, workers);
    MPI_Comm_disconnect(&workers);
    printf("pi is %.9f, computed on", pi);
    for (int i = 0; i < nodes; i++)
        printf(" %s", hosts[i]);
    printf("\n");
    fflush(stdout);
}

static void lead(char** arguments) {
    pmix_proc_t self;
    PMIx_Init(&self, NULL, 0);
    bool holds_nodes = false;
    for (char** argument = arguments + 1; *argument; argument++) {
        const long nodes = strtol(*argument, NULL, 10);
        if (nodes > 0) {
            if (holds_nodes)
                ask(PMIX_ALLOC_RELEASE, NULL, 0);
            compute_on((int)nodes, arguments[0]);
            holds_nodes = true;
        } else if (system(*argument) != 0) {
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    PMIx_Finalize(NULL, 0);
}

static void work(MPI_Comm leader) {
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double sum = 0;
    for (int step = rank; step < STEPS; step += size) {
        const double x = (step + 0.5) / STEPS;
        sum += 4 / (1 + x * x) / STEPS;
    }
    char host[NAME] = "";
    gethostname(host, NAME - 1);
    MPI_Gather(host, NAME, MPI_CHAR, NULL, 0, MPI_CHAR, 0, leader);
    MPI_Reduce(&sum, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, leader);
    MPI_Comm_disconnect(&leader);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm leader;
    MPI_Comm_get_parent(&leader);
    if (leader == MPI_COMM_NULL)
        lead(argv);
    else
        work(leader);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
