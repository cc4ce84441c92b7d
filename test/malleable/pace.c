// Linked into an example, this slows each poll until the file `enough` exists, and says when the
// number of ranks has changed. So a test decides how long the example runs.

#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int MPI_Ibcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request* request) {
    static int last_size;
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    if (rank == 0 && size != last_size)
        dprintf(STDOUT_FILENO, "%d ranks\n", last_size = size);
    if (access("enough", F_OK) != 0)
        nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
    return PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}
