// Heat flows along a rod that is spread over the ranks. On SIGUSR1 it saves the rod and ends, and
// it goes on from that at its next start.
//
//   rod         runs until the file `enough` exists
//   rod STEPS   runs so many steps from the beginning, at full speed

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { length = 120, go_on = 0, save = 1, finish = 2, try_again = 75 };

struct State {
    long steps;
    double heat[length + 2];
};

static volatile sig_atomic_t is_asked_to_stop;

static void note_signal(int number) {
    is_asked_to_stop = number;
}

static void load(struct State* state) {
    FILE* file = fopen("rod.state", "r");
    if (file != NULL && (fread(state, sizeof *state, 1, file) != 1 || fclose(file) != 0))
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void store(const struct State* state) {
    FILE* file = fopen("rod.part", "w");
    if (file == NULL || fwrite(state, sizeof *state, 1, file) != 1 || fclose(file) != 0 ||
        rename("rod.part", "rod.state") != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void step(struct State* state, int rank, int size) {
    const int share = length / size;
    double own[length];
    for (int i = 0, at = 1 + rank * share; i < share; ++i, ++at)
        own[i] = (state->heat[at - 1] + state->heat[at + 1]) / 2;
    MPI_Allgather(own, share, MPI_DOUBLE, state->heat + 1, share, MPI_DOUBLE, MPI_COMM_WORLD);
    ++state->steps;
}

static int what_next(const struct State* state, long steps) {
    int next = is_asked_to_stop ? save : go_on;
    if (steps >= 0 ? state->steps == steps : access("enough", F_OK) == 0)
        next = finish;
    int agreed = go_on;
    MPI_Allreduce(&next, &agreed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return agreed;
}

int main(int argc, char** argv) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              NULL);
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const long steps = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
    struct State state = {.heat = {100}};
    if (steps < 0)
        load(&state);
    if (rank == 0) {
        printf("%d ranks from step %ld\n", size, state.steps);
        fflush(stdout);
    }

    int next = go_on;
    while ((next = what_next(&state, steps)) == go_on) {
        step(&state, rank, size);
        if (steps < 0)
            nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    double sum = 0;
    for (int at = 1; at <= length; ++at)
        sum += state.heat[at];
    if (rank == 0 && next == save)
        store(&state);
    else if (rank == 0)
        printf("after %ld steps: %a\n", state.steps, sum);
    MPI_Finalize();
    return next == save ? try_again : 0;
}
