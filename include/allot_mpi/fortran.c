/* The C side of module.f90. Only C can reallocate a Fortran array of any rank. */
#include "../allot_mpi.h"

#include <ISO_Fortran_binding.h>
#include <stdbool.h>

typedef struct {
    MPI_Fint both;
    int old_size;
    int new_size;
} fortran_change_t;

void allot_mpi_f_init(MPI_Fint* comm, int* is_late) {
    MPI_Comm own = MPI_COMM_NULL;
    *is_late = allot_mpi_init(NULL, NULL, &own);
    *comm = MPI_Comm_c2f(own);
}

void allot_mpi_f_want(int least_nodes, int most_nodes) {
    allot_mpi_want(least_nodes, most_nodes);
}

bool allot_mpi_f_poll(fortran_change_t* change) {
    allot_mpi_change_t own;
    if (!allot_mpi_poll(&own))
        return false;
    *change = (fortran_change_t){MPI_Comm_c2f(own.both), own.old_size, own.new_size};
    return true;
}

void allot_mpi_f_commit(fortran_change_t* change, MPI_Fint* comm) {
    allot_mpi_change_t own;
    MPI_Comm next = MPI_COMM_NULL;
    allot_mpi_commit(&own, &next);
    change->both = MPI_Comm_c2f(own.both);
    *comm = MPI_Comm_c2f(next);
}

static size_t bytes_in(const CFI_cdesc_t* array, int dimensions) {
    size_t bytes = array->elem_len;
    for (int at = 0; at < dimensions; ++at)
        bytes *= (size_t)array->dim[at].extent;
    return bytes;
}

/* An array's elements, to the library, are its slices along the last dimension. */
static size_t slice_bytes(const CFI_cdesc_t* array) {
    allot_mpi_require(array->rank > 0 && array->base_addr != NULL,
                      "an array must be allocated, in later ranks too");
    return bytes_in(array, array->rank - 1);
}

/* Keeps all its bounds but the last upper one. Frees `data`. */
static void replace(CFI_cdesc_t* array, void* data, size_t slices) {
    if (data == NULL)
        return;
    CFI_index_t lower[CFI_MAX_RANK];
    CFI_index_t upper[CFI_MAX_RANK];
    for (int at = 0; at < array->rank; ++at) {
        lower[at] = array->dim[at].lower_bound;
        upper[at] =
            lower[at] - 1 + (at + 1 < array->rank ? array->dim[at].extent : (CFI_index_t)slices);
    }
    allot_mpi_require(CFI_deallocate(array) == CFI_SUCCESS &&
                          CFI_allocate(array, lower, upper, 0) == CFI_SUCCESS,
                      "out of memory");
    memcpy(array->base_addr, data, bytes_in(array, array->rank));
    free(data);
}

void allot_mpi_f_value(CFI_cdesc_t* value) {
    allot_mpi_move_value(value->base_addr, bytes_in(value, value->rank));
}

void allot_mpi_f_keep(CFI_cdesc_t* data) {
    allot_mpi_save_local(data->base_addr, bytes_in(data, data->rank));
}

static void move(CFI_cdesc_t* array, allot_mpi_layout_t layout) {
    const int rank = allot_mpi_rank(allot_mpi_state.own);
    const int old_size = allot_mpi_state.old_size;
    layout.element_bytes = slice_bytes(array);
    allot_mpi_require(allot_mpi_state.phase == allot_mpi_restoring || rank >= old_size ||
                          (size_t)array->dim[array->rank - 1].extent ==
                              allot_mpi_local_count(layout, rank, old_size),
                      "an array's last extent is not what its distribution gives this rank");
    size_t slices = 0;
    void* moved = allot_mpi_move_array(array->base_addr, layout, &slices);
    replace(array, moved, slices);
}

static void fetch(CFI_cdesc_t* array) {
    size_t bytes = 0;
    void* data = allot_mpi_restore_local(&bytes);
    replace(array, data, bytes > 0 ? bytes / slice_bytes(array) : 0);
}

/* Fortran lets no two interfaces share a procedure. */
#define FOR_TYPE(name)                                                                             \
    void allot_mpi_f_block_##name(CFI_cdesc_t* array, int count, const int* halo) {                \
        move(array, (allot_mpi_layout_t){(size_t)count, 0, halo ? (size_t)*halo : 0, 0});          \
    }                                                                                              \
    void allot_mpi_f_cyclic_##name(CFI_cdesc_t* array, int count, int block) {                     \
        allot_mpi_require(block > 0, "a block must have an element");                              \
        move(array, (allot_mpi_layout_t){(size_t)count, 0, 0, (size_t)block});                     \
    }                                                                                              \
    void allot_mpi_f_fetch_##name(CFI_cdesc_t* array) {                                            \
        fetch(array);                                                                              \
    }

FOR_TYPE(float)
FOR_TYPE(double)
FOR_TYPE(double_complex)
FOR_TYPE(int32)
FOR_TYPE(int64)
