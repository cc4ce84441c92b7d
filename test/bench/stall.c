// stall SECONDS: sleeps through iterations of 10 ms until it has done so many rank-seconds of work,
// or the file `enough` exists. It prints how long each change of size has held it up, and what a
// poll costs. It holds 64 MB in all. With BY_SIGNAL it saves those by itself, on SIGUSR1.

#ifndef BY_SIGNAL
#include <allot_mpi.h>
#endif
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { bytes = 64 << 20 };

static struct {
    double work;
    double last_iteration;
    int size;
} progress;
static char* data;
static MPI_Comm comm;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

#ifdef BY_SIGNAL
static volatile sig_atomic_t is_asked_to_stop;

static void note_signal(int number) {
    is_asked_to_stop = number;
}

static void begin(int* argc, char*** argv) {
    signal(SIGUSR1, note_signal);
    MPI_Init(argc, argv);
    comm = MPI_COMM_WORLD;
    FILE* file = fopen("stall.state", "r");
    if (file && (!fread(&progress, sizeof progress, 1, file) || !fread(data, bytes, 1, file)))
        MPI_Abort(comm, 1);
}

static int leaves(int rank) {
    int stops = is_asked_to_stop;
    MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_MAX, comm);
    FILE* file = stops && rank == 0 ? fopen("stall.state", "w") : NULL;
    if (file && (!fwrite(&progress, sizeof progress, 1, file) || !fwrite(data, bytes, 1, file)))
        MPI_Abort(comm, 1);
    return stops;
}
#else
static void begin(int* argc, char*** argv) {
    allot_mpi_init(argc, argv, &comm);
    allot_mpi_value(&progress, sizeof progress);
    allot_mpi_block(&data, bytes, 1, 0);
}

static int leaves(int rank) {
    (void)rank;
    allot_mpi_change_t change;
    if (allot_mpi_poll(&change))
        allot_mpi_commit(&change, &comm);
    return comm == MPI_COMM_NULL;
}
#endif

int main(int argc, char** argv) {
    data = calloc(bytes, 1);
    begin(&argc, &argv);
    double in_polls = 0;
    long polls = 0;
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    for (int is_done = 0; !is_done; MPI_Bcast(&is_done, 1, MPI_INT, 0, comm)) {
        const double before = now();
        if (leaves(rank))
            return MPI_Finalize();
        in_polls += now() - before;
        ++polls;
        MPI_Comm_size(comm, &size);
        if (rank == 0 && size != progress.size)
            dprintf(STDOUT_FILENO, "stall %d %d %f\n", progress.size, size,
                    now() - progress.last_iteration);
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        progress.size = size;
        progress.work += 0.01 * size;
        progress.last_iteration = now();
        is_done = progress.work >= strtod(argv[1], NULL) || access("enough", F_OK) == 0;
    }
    if (rank == 0)
        printf("poll %g\n", in_polls / (double)polls);
    return MPI_Finalize();
}
