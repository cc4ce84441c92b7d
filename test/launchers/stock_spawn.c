/* Spawns across three hosts several times, with no part for allot. If this fails, the launcher has
 * a fault of its own. */
#include <mpi.h>

enum { ROUNDS = 4 };

int main(int argc, char** argv) {
    MPI_Comm other;
    MPI_Info info;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    MPI_Info_create(&info);
    MPI_Info_set(info, "map_by", "node:oversubscribe");
    MPI_Info_set(info, "bind_to", "none");
    const int is_parent = other == MPI_COMM_NULL;
    for (int round = 0; round < (is_parent ? ROUNDS : 1); round++) {
        if (is_parent)
            MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 5, info, 0, MPI_COMM_SELF, &other,
                           MPI_ERRCODES_IGNORE);
        MPI_Barrier(other);
        MPI_Comm_disconnect(&other);
    }
    MPI_Info_free(&info);
    return MPI_Finalize();
}
