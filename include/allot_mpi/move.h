/* Carrying one piece of state through the present change, whichever method that uses. */
#ifndef ALLOT_MPI_MOVE_H
#define ALLOT_MPI_MOVE_H

#include "change.h"
#include "layout.h"

static inline allot_mpi_record_t allot_mpi_next_record(size_t kind, size_t bytes) {
    allot_mpi_require(allot_mpi_state.phase != allot_mpi_steady, "no change is under way");
    const allot_mpi_record_t record = {kind, allot_mpi_state.moved[kind]++, bytes};
    return record;
}

static inline void* allot_mpi_read_same(int rank, allot_mpi_record_t record) {
    const size_t expected = record.bytes;
    void* data = allot_mpi_read_record(allot_mpi_state.folder, rank, &record);
    allot_mpi_require(record.bytes == expected,
                      "something is registered with another size than it was saved with");
    return data;
}

static inline void allot_mpi_move_value(void* value, size_t bytes) {
    const allot_mpi_state_t* state = &allot_mpi_state;
    const allot_mpi_record_t record = allot_mpi_next_record(allot_mpi_values, bytes);
    const int is_source = allot_mpi_rank(state->own) == 0;
    if (state->phase == allot_mpi_saving) {
        if (is_source)
            allot_mpi_write_record(state->file, record, value);
        return;
    }
    if (state->phase == allot_mpi_restoring && is_source) {
        void* saved = allot_mpi_read_same(0, record);
        memcpy(value, saved, bytes);
        free(saved);
    }
    allot_mpi_broadcast(value, bytes, state->own);
}

/* Returns this rank's new part, of `*count` elements, or null if it is to keep the one it has. */
static inline void* allot_mpi_move_array(void* array, allot_mpi_layout_t layout, size_t* count) {
    const allot_mpi_state_t* state = &allot_mpi_state;
    allot_mpi_record_t record = allot_mpi_next_record(allot_mpi_arrays, 0);
    const int rank = allot_mpi_rank(state->own);
    if (state->phase == allot_mpi_saving) {
        record.bytes = allot_mpi_local_count(layout, rank, state->old_size) * layout.element_bytes;
        allot_mpi_write_record(state->file, record, array);
        return NULL;
    }
    *count = rank < state->new_size ? allot_mpi_local_count(layout, rank, state->new_size) : 0;
    void* moved = allot_mpi_zeros(*count, layout.element_bytes);
    if (state->phase == allot_mpi_in_place) {
        allot_mpi_exchange(layout, 0, state->old_size, array, state->new_size, moved, state->own);
        return moved;
    }
    const int savers = state->saved_ranks;
    for (int first = 0; first < savers; first += state->new_size) {
        void* saved = NULL;
        if (first + rank < savers) {
            record.bytes =
                allot_mpi_local_count(layout, first + rank, savers) * layout.element_bytes;
            saved = allot_mpi_read_same(first + rank, record);
        }
        allot_mpi_exchange(layout, first, savers, saved, state->new_size, moved, state->own);
        free(saved);
    }
    return moved;
}

/* After the program has moved its own data. */
static inline void allot_mpi_save_local(const void* data, size_t bytes) {
    if (allot_mpi_state.phase == allot_mpi_saving)
        allot_mpi_write_record(allot_mpi_state.file, allot_mpi_next_record(allot_mpi_locals, bytes),
                               data);
}

/* Before it does. Returns null if the rank is to keep what it has. */
static inline void* allot_mpi_restore_local(size_t* bytes) {
    const allot_mpi_state_t* state = &allot_mpi_state;
    const int rank = allot_mpi_rank(state->own);
    if (rank >= state->old_size) {
        *bytes = 0;
        return allot_mpi_zeros(0, 1);
    }
    if (state->phase != allot_mpi_restoring)
        return NULL;
    allot_mpi_require(state->kept_ranks == state->old_size,
                      "fewer ranks are left than have saved data of their own");
    allot_mpi_record_t record = allot_mpi_next_record(allot_mpi_locals, 0);
    void* data = allot_mpi_read_record(state->folder, rank, &record);
    *bytes = record.bytes;
    return data;
}

#endif
