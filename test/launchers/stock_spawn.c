/* Spawns five processes across the hosts, with no part for allot. If this fails, the launcher has a
 * fault of its own. */
#include <mpi.h>

int main(int argc, char** argv) {
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "map_by", "node:oversubscribe");
        MPI_Info_set(info, "bind_to", "none");
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 5, info, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Info_free(&info);
    }
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
