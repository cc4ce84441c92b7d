/* Prints where each rank runs and which GPUs it may use.
 *
 *     allot exec -N 15 --slot 4,c=1,g=1 --slot c=1+ -- ./placement
 */
#include "affinity.h"

#include <mpi.h>

#include <stdlib.h>
#include <unistd.h>

enum { LINE = 1024 };

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    char node[256] = "", cpus[256], line[LINE];
    const char* gpus = getenv("CUDA_VISIBLE_DEVICES");
    gethostname(node, sizeof node - 1);
    read_affinity(cpus);
    snprintf(line, LINE, "rank %d: node=%s cpus=%s gpus=%s", rank, node, cpus, gpus ? gpus : "all");

    char(*lines)[LINE] = rank == 0 ? calloc(size, LINE) : NULL;
    MPI_Gather(line, LINE, MPI_CHAR, lines, LINE, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int i = 0; lines && i < size; i++)
        puts(lines[i]);
    free(lines);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
