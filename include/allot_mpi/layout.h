/* Which rank has which elements of an array, and moving them from one number of ranks to another.
 */
#ifndef ALLOT_MPI_LAYOUT_H
#define ALLOT_MPI_LAYOUT_H

#include "support.h"

#include <limits.h>

typedef struct {
    size_t count;
    size_t element_bytes;
    size_t halo;
    size_t block; /* 0 for one block on each rank */
} allot_mpi_layout_t;

/* The elements that an old rank has and a new rank needs: `runs` runs of `length`, and then one of
 * `tail`. Each side has its own place for the first, and its own distance between them. */
enum { allot_mpi_old, allot_mpi_new };
typedef struct {
    size_t runs;
    size_t length;
    size_t tail;
    size_t first[2];
    size_t stride[2];
} allot_mpi_overlap_t;

static inline size_t allot_mpi_block_first(size_t count, int rank, int size) {
    const size_t longer = count % (size_t)size;
    return count / (size_t)size * (size_t)rank + ((size_t)rank < longer ? (size_t)rank : longer);
}

static inline size_t allot_mpi_cyclic_count(size_t count, size_t block, int rank, int size) {
    const size_t round = block * (size_t)size;
    const size_t before = block * (size_t)rank;
    const size_t in_last_round = count % round > before ? count % round - before : 0;
    return count / round * block + (in_last_round < block ? in_last_round : block);
}

/* With its halos. */
static inline size_t allot_mpi_local_count(allot_mpi_layout_t layout, int rank, int size) {
    if (layout.block > 0)
        return allot_mpi_cyclic_count(layout.count, layout.block, rank, size);
    return allot_mpi_block_first(layout.count, rank + 1, size) -
           allot_mpi_block_first(layout.count, rank, size) + 2 * layout.halo;
}

/* Places count from the start of the first rank's halo. */
static inline allot_mpi_overlap_t allot_mpi_block_overlap(allot_mpi_layout_t layout, int from,
                                                          int old_size, int to, int new_size) {
    const size_t run = (size_t)1 << 20; /* so that counts fit an int */
    const size_t old_start = allot_mpi_block_first(layout.count, from, old_size);
    const size_t new_start = allot_mpi_block_first(layout.count, to, new_size);
    const size_t had = from == 0 ? 0 : old_start + layout.halo;
    const size_t had_end = allot_mpi_block_first(layout.count, from + 1, old_size) +
                           (from + 1 == old_size ? 2 : 1) * layout.halo;
    const size_t new_end = new_start + allot_mpi_local_count(layout, to, new_size);
    const size_t begin = had > new_start ? had : new_start;
    const size_t end = had_end < new_end ? had_end : new_end;
    const size_t length = end > begin ? end - begin : 0;
    const allot_mpi_overlap_t overlap = {
        length / run, run, length % run, {begin - old_start, begin - new_start}, {run, run}};
    return overlap;
}

/* The blocks that two ranks share come again after the least common multiple of the two sizes. */
static inline allot_mpi_overlap_t allot_mpi_cyclic_overlap(allot_mpi_layout_t layout, size_t from,
                                                           size_t old_size, size_t to,
                                                           size_t new_size) {
    size_t divisor = old_size;
    for (size_t other = new_size; other > 0;) {
        const size_t rest = divisor % other;
        divisor = other;
        other = rest;
    }
    const size_t period = old_size / divisor * new_size;
    const size_t block = layout.block;
    allot_mpi_overlap_t overlap = {
        0, block, 0, {0, 0}, {period / old_size * block, period / new_size * block}};
    if (from % divisor != to % divisor)
        return overlap;
    size_t first = from;
    while (first % new_size != to)
        first += old_size;
    const size_t whole = layout.count / block;
    overlap.runs = first < whole ? (whole - first - 1) / period + 1 : 0;
    overlap.tail = first + overlap.runs * period == whole ? layout.count % block : 0;
    overlap.first[allot_mpi_old] = first / old_size * block;
    overlap.first[allot_mpi_new] = first / new_size * block;
    return overlap;
}

static inline allot_mpi_overlap_t allot_mpi_overlap(allot_mpi_layout_t layout, int from,
                                                    int old_size, int to, int new_size) {
    return layout.block == 0 ? allot_mpi_block_overlap(layout, from, old_size, to, new_size)
                             : allot_mpi_cyclic_overlap(layout, (size_t)from, (size_t)old_size,
                                                        (size_t)to, (size_t)new_size);
}

/* Starts one side's send or receive, if there is anything to move. */
static inline MPI_Request allot_mpi_transfer(allot_mpi_overlap_t overlap, int side, void* array,
                                             size_t element_bytes, int peer, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (overlap.runs == 0 && overlap.tail == 0)
        return request;
    allot_mpi_require(overlap.runs <= INT_MAX && overlap.length <= INT_MAX &&
                          element_bytes <= INT_MAX,
                      "an array's elements or blocks are too large, or its blocks too many");
    const MPI_Aint start = (MPI_Aint)(overlap.first[side] * element_bytes);
    const MPI_Aint stride = (MPI_Aint)(overlap.stride[side] * element_bytes);
    int counts[2] = {1, (int)overlap.tail};
    MPI_Aint places[2] = {start, start + (MPI_Aint)overlap.runs * stride};
    MPI_Datatype parts[2];
    MPI_Datatype all;
    MPI_Type_contiguous((int)element_bytes, MPI_BYTE, &parts[1]);
    MPI_Type_create_hvector((int)overlap.runs, (int)overlap.length, stride, parts[1], &parts[0]);
    MPI_Type_create_struct(2, counts, places, parts, &all);
    MPI_Type_commit(&all);
    if (side == allot_mpi_old)
        MPI_Isend(array, 1, all, peer, 0, comm, &request);
    else
        MPI_Irecv(array, 1, all, peer, 0, comm, &request);
    MPI_Type_free(&all);
    MPI_Type_free(&parts[0]);
    MPI_Type_free(&parts[1]);
    return request;
}

/* Each rank of `comm` sends what old rank `first + rank` had, and receives what it needs of that
 * from the others. More old ranks than `comm` has therefore take several calls. */
static inline void allot_mpi_exchange(allot_mpi_layout_t layout, int first, int old_size,
                                      void* old_array, int new_size, void* new_array,
                                      MPI_Comm comm) {
    const int rank = allot_mpi_rank(comm);
    const int size = allot_mpi_size(comm);
    MPI_Request* requests = (MPI_Request*)allot_mpi_zeros(2 * (size_t)size, sizeof(MPI_Request));
    int count = 0;
    for (int peer = 0; peer < size; ++peer) {
        if (first + peer < old_size && rank < new_size)
            requests[count++] = allot_mpi_transfer(
                allot_mpi_overlap(layout, first + peer, old_size, rank, new_size), allot_mpi_new,
                new_array, layout.element_bytes, peer, comm);
        if (first + rank < old_size && peer < new_size)
            requests[count++] = allot_mpi_transfer(
                allot_mpi_overlap(layout, first + rank, old_size, peer, new_size), allot_mpi_old,
                old_array, layout.element_bytes, peer, comm);
    }
    for (int at = 0; at < count; ++at)
        MPI_Wait(&requests[at], MPI_STATUS_IGNORE);
    free(requests);
}

#endif
