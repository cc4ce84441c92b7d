/* The state between a run and its relaunch: a file for each rank, with a record for each piece. */
#ifndef ALLOT_MPI_STORE_H
#define ALLOT_MPI_STORE_H

#include "support.h"

enum { allot_mpi_values, allot_mpi_arrays, allot_mpi_locals, allot_mpi_kinds };

typedef struct {
    size_t kind;
    size_t index; /* among those of its kind */
    size_t bytes; /* that follow */
} allot_mpi_record_t;

/* Null if it cannot be opened. */
static inline FILE* allot_mpi_open_state(const char* folder, int rank, const char* mode) {
    const size_t bytes = strlen(folder) + 16;
    char* path = (char*)allot_mpi_zeros(bytes, 1);
    snprintf(path, bytes, "%s/%d", folder, rank);
    FILE* file = fopen(path, mode);
    free(path);
    return file;
}

/* A failure shows in allot_mpi_close_state. */
static inline void allot_mpi_write_record(FILE* file, allot_mpi_record_t record, const void* data) {
    if (fwrite(&record, sizeof record, 1, file) == 1 && record.bytes > 0)
        (void)!fwrite(data, 1, record.bytes, file);
}

/* Whether all has been written. NFS and Lustre then show it to other nodes. */
static inline int allot_mpi_close_state(FILE* file) {
    const int has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed;
}

/* Fills in the record's size. The caller frees the data. */
static inline void* allot_mpi_read_record(const char* folder, int rank,
                                          allot_mpi_record_t* record) {
    FILE* file = allot_mpi_open_state(folder, rank, "rb");
    allot_mpi_require(file != NULL, "cannot open the saved state; do all nodes share --state-dir?");
    allot_mpi_record_t found = {allot_mpi_kinds, 0, 0};
    while (found.kind != record->kind || found.index != record->index)
        allot_mpi_require(fseek(file, (long)found.bytes, SEEK_CUR) == 0 &&
                              fread(&found, sizeof found, 1, file) == 1,
                          "the saved state lacks something that is registered now");
    void* data = allot_mpi_zeros(found.bytes, 1);
    allot_mpi_require(fread(data, 1, found.bytes, file) == found.bytes,
                      "cannot read the saved state");
    fclose(file);
    *record = found;
    return data;
}

#endif
