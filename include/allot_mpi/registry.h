/* The state that a C program has registered, and when each kind of it moves. */
#ifndef ALLOT_MPI_REGISTRY_H
#define ALLOT_MPI_REGISTRY_H

#include "move.h"

typedef struct allot_mpi_entry {
    struct allot_mpi_entry* next;
    int kind;
    void* place;               /* of a value, or of the pointer to other data */
    allot_mpi_layout_t layout; /* a value is one element */
    size_t* bytes;             /* of local data */
} allot_mpi_entry_t;

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak)) allot_mpi_entry_t* allot_mpi_registry;
#ifdef __cplusplus
}
#endif

static inline allot_mpi_entry_t* allot_mpi_register(int kind, void* place, size_t count,
                                                    size_t element_bytes) {
    allot_mpi_entry_t* entry = (allot_mpi_entry_t*)allot_mpi_zeros(1, sizeof *entry);
    entry->next = allot_mpi_registry;
    entry->kind = kind;
    entry->place = place;
    entry->layout.count = count;
    entry->layout.element_bytes = element_bytes;
    return allot_mpi_registry = entry;
}

static inline void allot_mpi_value(void* value, size_t bytes) {
    allot_mpi_register(allot_mpi_values, value, 1, bytes);
}

static inline void allot_mpi_block(void* array, size_t count, size_t element_bytes, size_t halo) {
    allot_mpi_register(allot_mpi_arrays, array, count, element_bytes)->layout.halo = halo;
}

static inline void allot_mpi_cyclic(void* array, size_t count, size_t element_bytes, size_t block) {
    allot_mpi_require(block > 0, "a block must have an element");
    allot_mpi_register(allot_mpi_arrays, array, count, element_bytes)->layout.block = block;
}

static inline void allot_mpi_local(void* data, size_t* bytes) {
    allot_mpi_register(allot_mpi_locals, data, 0, 1)->bytes = bytes;
}

/* The program's pointer may be to any type, so it is read and written as bytes. */
static inline void* allot_mpi_data_of(const allot_mpi_entry_t* entry) {
    void* data = NULL;
    memcpy(&data, entry->place, sizeof data);
    return data;
}

static inline void allot_mpi_replace(const allot_mpi_entry_t* entry, void* data) {
    if (data == NULL)
        return;
    free(allot_mpi_data_of(entry));
    memcpy(entry->place, &data, sizeof data);
}

static inline int allot_mpi_poll(allot_mpi_change_t* change) {
    if (!allot_mpi_begin(change))
        return 0;
    for (const allot_mpi_entry_t* entry = allot_mpi_registry; entry != NULL; entry = entry->next)
        if (entry->kind == allot_mpi_values)
            allot_mpi_move_value(entry->place, entry->layout.element_bytes);
        else if (entry->kind == allot_mpi_locals)
            allot_mpi_replace(entry, allot_mpi_restore_local(entry->bytes));
    return 1;
}

static inline void allot_mpi_commit(allot_mpi_change_t* change, MPI_Comm* comm) {
    size_t count = 0;
    for (const allot_mpi_entry_t* entry = allot_mpi_registry; entry != NULL; entry = entry->next)
        if (entry->kind == allot_mpi_arrays)
            allot_mpi_replace(
                entry, allot_mpi_move_array(allot_mpi_data_of(entry), entry->layout, &count));
        else if (entry->kind == allot_mpi_locals)
            allot_mpi_save_local(allot_mpi_data_of(entry), *entry->bytes);
    allot_mpi_end(change, comm);
}

#endif
