/* Part of allot_mpi.h. Like all in this folder, its names are not for programs to use. */
#ifndef ALLOT_MPI_SUPPORT_H
#define ALLOT_MPI_SUPPORT_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void allot_mpi_require(int holds, const char* complaint) {
    if (holds)
        return;
    fprintf(stderr, "allot_mpi: %s\n", complaint);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

static inline void* allot_mpi_zeros(size_t count, size_t bytes) {
    void* memory = calloc(count > 0 ? count : 1, bytes > 0 ? bytes : 1);
    allot_mpi_require(memory != NULL, "out of memory");
    return memory;
}

static inline char* allot_mpi_copy(const char* text) {
    const size_t bytes = strlen(text) + 1;
    return (char*)memcpy(allot_mpi_zeros(bytes, 1), text, bytes);
}

/* Cuts the text before `separator` off `*rest`, in place. */
static inline char* allot_mpi_field(char** rest, char separator) {
    char* field = *rest;
    char* end = strchr(field, separator);
    *rest = end != NULL ? end + 1 : field + strlen(field);
    if (end != NULL)
        *end = '\0';
    return field;
}

static inline int allot_mpi_number(char** rest, char separator) {
    return (int)strtol(allot_mpi_field(rest, separator), NULL, 10);
}

static inline int allot_mpi_rank(MPI_Comm comm) {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int allot_mpi_size(MPI_Comm comm) {
    int size = 0;
    MPI_Comm_size(comm, &size);
    return size;
}

/* From rank 0, in parts whose sizes fit an int. */
static inline void allot_mpi_broadcast(void* data, size_t bytes, MPI_Comm comm) {
    const size_t most = (size_t)1 << 30;
    for (size_t at = 0; at < bytes; at += most)
        MPI_Bcast((char*)data + at, (int)(bytes - at < most ? bytes - at : most), MPI_BYTE, 0,
                  comm);
}

/* Returns a copy of rank 0's text. */
static inline char* allot_mpi_broadcast_text(const char* text, MPI_Comm comm) {
    const int is_source = allot_mpi_rank(comm) == 0;
    size_t length = is_source ? strlen(text) : 0;
    allot_mpi_broadcast(&length, sizeof length, comm);
    char* copy = is_source ? allot_mpi_copy(text) : (char*)allot_mpi_zeros(length + 1, 1);
    allot_mpi_broadcast(copy, length, comm);
    return copy;
}

#endif
