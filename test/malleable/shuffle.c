// shuffle NODES...: wants each number of nodes in turn, at two ranks a node, and checks its state
// of every kind in each iteration. It starts by checking the overlaps of all small layouts.

#include <allot_mpi.h>
#include <time.h>

enum { count = 1001, halo = 2, block = 3, particles = 50 };

#define CHECK(condition) allot_mpi_require(condition, #condition)

static long global_index(allot_mpi_layout_t layout, size_t at, int rank, int size) {
    if (layout.block == 0)
        return (long)(allot_mpi_block_first(layout.count, rank, size) + at) - (long)layout.halo;
    return (long)((at / layout.block * size + rank) * layout.block + at % layout.block);
}

static void check_overlaps(allot_mpi_layout_t layout, int old_size, int to, int new_size) {
    int times_filled[64] = {0};
    for (int from = 0; from < old_size; ++from) {
        const allot_mpi_overlap_t both = allot_mpi_overlap(layout, from, old_size, to, new_size);
        for (size_t at = 0; at < both.runs * both.length + both.tail; ++at) {
            const size_t had = both.first[0] + at / both.length * both.stride[0] + at % both.length;
            const size_t has = both.first[1] + at / both.length * both.stride[1] + at % both.length;
            CHECK(had < allot_mpi_local_count(layout, from, old_size));
            CHECK(has < allot_mpi_local_count(layout, to, new_size));
            CHECK(global_index(layout, had, from, old_size) ==
                  global_index(layout, has, to, new_size));
            ++times_filled[has];
        }
    }
    for (size_t at = 0; at < allot_mpi_local_count(layout, to, new_size); ++at)
        CHECK(times_filled[at] == 1);
}

static void check_small_layouts(void) {
    for (size_t elements = 0; elements < 40; ++elements)
        for (size_t kind = 0; kind < 6; ++kind)
            for (int sizes = 0; sizes < 49; ++sizes)
                for (int to = 0; to <= sizes % 7; ++to)
                    check_overlaps((allot_mpi_layout_t){elements, 1, kind < 3 ? kind : 0,
                                                        kind < 3 ? 0 : kind - 2},
                                   sizes / 7 + 1, to, sizes % 7 + 1);
}

static long* filled(allot_mpi_layout_t layout, MPI_Comm comm, int is_late) {
    const size_t length = allot_mpi_local_count(layout, allot_mpi_rank(comm), allot_mpi_size(comm));
    long* array = allot_mpi_zeros(length, sizeof *array);
    for (size_t at = 0; at < length && !is_late; ++at)
        array[at] = global_index(layout, at, allot_mpi_rank(comm), allot_mpi_size(comm));
    return array;
}

static void check(const long* array, allot_mpi_layout_t layout, MPI_Comm comm) {
    const int rank = allot_mpi_rank(comm);
    const int size = allot_mpi_size(comm);
    for (size_t at = 0; at < allot_mpi_local_count(layout, rank, size); ++at)
        CHECK(array[at] == global_index(layout, at, rank, size));
}

// What the program moves by itself: a rank has a byte for each particle, and the last has them all.
static void hand_to_last(char** own, size_t* bytes, allot_mpi_change_t change) {
    int held = 0;
    for (size_t at = 0; at < *bytes; ++at)
        held += (*own)[at];
    MPI_Allreduce(MPI_IN_PLACE, &held, 1, MPI_INT, MPI_SUM, change.both);
    CHECK(held == particles);
    free(*own);
    *bytes = allot_mpi_rank(change.both) == change.new_size - 1 ? particles : 0;
    *own = memset(allot_mpi_zeros(*bytes, 1), 1, *bytes);
}

/// Ranks 0 and 1 share a node, and so on, and no other rank is there.
static void check_pairs(MPI_Comm comm) {
    char names[16][MPI_MAX_PROCESSOR_NAME] = {{0}};
    const int rank = allot_mpi_rank(comm);
    int length = 0;
    MPI_Get_processor_name(names[rank], &length);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof *names, MPI_CHAR, comm);
    for (int other = 0; other < allot_mpi_size(comm); ++other)
        if ((strcmp(names[other], names[rank]) == 0) != (other / 2 == rank / 2))
            MPI_Abort(comm, 1);
}

int main(int argc, char** argv) {
    MPI_Comm comm;
    const int is_late = allot_mpi_init(&argc, &argv, &comm);
    if (!is_late)
        check_small_layouts();
    const allot_mpi_layout_t blocks = {count, sizeof(long), halo, 0};
    const allot_mpi_layout_t cycles = {count, sizeof(long), 0, block};
    long* in_blocks = filled(blocks, comm, is_late);
    long* in_cycles = filled(cycles, comm, is_late);
    size_t bytes = !is_late && allot_mpi_rank(comm) == 0 ? particles : 0;
    char* own = memset(allot_mpi_zeros(bytes, 1), 1, bytes);
    int turn = 1;
    allot_mpi_value(&turn, sizeof turn);
    allot_mpi_block(&in_blocks, count, sizeof(long), halo);
    allot_mpi_cyclic(&in_cycles, count, sizeof(long), block);
    allot_mpi_local(&own, &bytes);

    while (turn < argc) {
        allot_mpi_change_t change;
        if (allot_mpi_poll(&change)) {
            hand_to_last(&own, &bytes, change);
            allot_mpi_commit(&change, &comm);
            if (comm == MPI_COMM_NULL)
                break;
        }
        check(in_blocks, blocks, comm);
        check(in_cycles, cycles, comm);
        check_pairs(comm);
        const int nodes = (int)strtol(argv[turn], NULL, 10);
        allot_mpi_want(nodes, nodes);
        if (allot_mpi_size(comm) == 2 * nodes && ++turn && allot_mpi_rank(comm) == 0) {
            printf("on %d in run %s\n", nodes, getenv("ALLOT_RESTARTS"));
            fflush(stdout);
        }
        MPI_Barrier(comm);
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return MPI_Finalize();
}
