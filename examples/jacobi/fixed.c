/* usage: PROGRAM N STEPS
 *
 * Jacobi's iteration for the heat in a plate of N by N points, one edge of which is hot. Each rank
 * has a strip of rows, between two rows of its neighbours'. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct strip {
    int rank, size, rows;
};

static struct strip strip_of(MPI_Comm comm, int n) {
    struct strip strip = {0};
    MPI_Comm_rank(comm, &strip.rank);
    MPI_Comm_size(comm, &strip.size);
    strip.rows = n / strip.size + (strip.rank < n % strip.size);
    return strip;
}

static void iterate(int n, double (*u)[n], struct strip strip, MPI_Comm comm) {
    const int up = strip.rank > 0 ? strip.rank - 1 : MPI_PROC_NULL;
    const int down = strip.rank + 1 < strip.size ? strip.rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(u[1], n, MPI_DOUBLE, up, 0, u[strip.rows + 1], n, MPI_DOUBLE, down, 0, comm,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(u[strip.rows], n, MPI_DOUBLE, down, 0, u[0], n, MPI_DOUBLE, up, 0, comm,
                 MPI_STATUS_IGNORE);
    double above[n];
    double row[n];
    memcpy(above, u[0], sizeof above);
    for (int i = 1; i <= strip.rows; ++i) {
        memcpy(row, u[i], sizeof row);
        for (int j = 1; j < n - 1; ++j)
            u[i][j] = (above[j] + u[i + 1][j] + row[j - 1] + row[j + 1]) / 4;
        memcpy(above, row, sizeof row);
    }
}

/* A sum of integers is the same in any order. */
static void report(int n, double (*u)[n], struct strip strip, MPI_Comm comm) {
    uint64_t own = 0;
    uint64_t all = 0;
    for (int i = 1; i <= strip.rows; ++i)
        for (int j = 0; j < n; ++j) {
            uint64_t bits = 0;
            memcpy(&bits, &u[i][j], sizeof bits);
            own += (bits >> 32) + (bits & UINT32_MAX);
        }
    MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, 0, comm);
    if (strip.rank == 0)
        printf("checksum %ju\n", (uintmax_t)all);
}

int main(int argc, char** argv) {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Init(&argc, &argv);
    const int n = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 100;
    const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    struct strip strip = strip_of(comm, n);
    double(*u)[n] = calloc(strip.rows + 2, sizeof *u);
    for (int j = 0; j < n && strip.rank == 0; ++j)
        u[0][j] = 100;
    long step = 0;
    for (; step < steps; ++step) {
        iterate(n, u, strip, comm);
    }
    report(n, u, strip, comm);
    free(u);
    return MPI_Finalize();
}
