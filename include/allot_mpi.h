/* Makes an MPI program malleable. docs/malleable.md is the guide.
 *
 * It is all source, for C99 or C++, and links nothing but MPI. Started in any other way than by
 * `allot exec`, the program keeps its size. Call it from one thread. An error ends the program. */
#ifndef ALLOT_MPI_H
#define ALLOT_MPI_H

#include <mpi.h>
#include <stddef.h>

/* A change in the number of ranks. In `both`, the first `old_size` ranks have the data, under the
 * numbers that they had, and the first `new_size` are to have it. */
typedef struct {
    MPI_Comm both;
    int old_size;
    int new_size;
} allot_mpi_change_t;

/* Calls MPI_Init, unless the program has, and gives the communicator to use for MPI_COMM_WORLD.
 *
 * Returns 1 in ranks that start after the program has begun. Those must not communicate until they
 * poll, which then returns 1 and brings them the state. */
static inline int allot_mpi_init(int* argc, char*** argv, MPI_Comm* comm);

/* Replaces the range of nodes that the program was started with. It never blocks. Only rank 0's
 * call counts, and not before a later rank's first poll. */
static inline void allot_mpi_want(int least_nodes, int most_nodes);

/* Collective, once in each iteration, when no message is under way. If it returns 1, move what is
 * not registered as an array, free the communicators that you have derived, and commit. */
static inline int allot_mpi_poll(allot_mpi_change_t* change);

/* Collective over `both`. Moves the registered arrays, and replaces the communicator. Ranks that
 * leave get MPI_COMM_NULL, and must finalize and exit. For a relaunch, all do. */
static inline void allot_mpi_commit(allot_mpi_change_t* change, MPI_Comm* comm);

/* All ranks register the same state in the same order, before their first poll. Nothing else
 * outlasts a relaunch. `array` and `data` are the addresses of pointers, to memory from malloc or
 * null, which a change replaces. */

/* Is the same on all ranks, such as the number of the iteration. Later ranks get it in `poll`. */
static inline void allot_mpi_value(void* value, size_t bytes);

/* `count` elements in all, in one block for each rank. Before and after a rank's block lie `halo`
 * more. A change fills those from the neighbours, and keeps the ones at the two ends. */
static inline void allot_mpi_block(void* array, size_t count, size_t element_bytes, size_t halo);

/* `count` elements in all, dealt to the ranks in turn, `block` at a time. */
static inline void allot_mpi_cyclic(void* array, size_t count, size_t element_bytes, size_t block);

/* A rank's own data, which the program moves by itself. A relaunch saves it in `commit`, and gives
 * it back to the rank of the same number in `poll`. */
static inline void allot_mpi_local(void* data, size_t* bytes);

/* Where a rank's block begins. The first `count % size` ranks have one element more. */
static inline size_t allot_mpi_block_first(size_t count, int rank, int size);

/* How many elements of a block-cyclic array a rank has. */
static inline size_t allot_mpi_cyclic_count(size_t count, size_t block, int rank, int size);

#include "allot_mpi/registry.h"

#endif
