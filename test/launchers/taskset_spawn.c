/* An elastic MPI program as allot 0.1.0 needed it written: it looks up its slots, names their hosts
 * and binds its workers with taskset. That way must keep working.
 *
 *     taskset_spawn [WORKERS [ROUNDS]]
 */
#include "examples/mpi/affinity.h"

#include <allot.h>
#include <mpi.h>
#include <pmix.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 1000000, MAX_WORKERS = 256 };

/* Where a worker should be, or is. */
typedef struct {
    char node[256];
    char cpuset[256];
} Place;

static void require(pmix_status_t status, const char* what) {
    if (status != PMIX_SUCCESS) {
        fprintf(stderr, "elastic: %s: %s\n", what, PMIx_Error_string(status));
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

/* Takes one text out of an answer, and frees the answer. */
static char* take_text(pmix_info_t* answer, size_t size, const char* key) {
    char* text = NULL;
    for (size_t i = 0; i < size && !text; i++)
        if (PMIX_CHECK_KEY(&answer[i], key))
            text = strdup(answer[i].value.data.string);
    PMIX_INFO_FREE(answer, size);
    require(text ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, key);
    return text;
}

/* Waits until the cores are free, and returns the allocation's id. Being ephemeral, they are given
 * back even if this job crashes. */
static char* allocate(int cores) {
    pmix_info_t request[] = {{PMIX_ALLOC_NUM_CPUS, .value = {PMIX_UINT64, .data.uint64 = cores}},
                             {PMIX_TIMEOUT, .value = {PMIX_INT, .data.integer = 30}},
                             {ALLOT_EPHEMERAL, .value = {PMIX_BOOL, .data.flag = true}}};
    pmix_info_t* answer;
    size_t size;
    require(PMIx_Allocation_request(PMIX_ALLOC_NEW, request, 3, &answer, &size),
            "asking for cores");
    return take_text(answer, size, PMIX_ALLOC_ID);
}

static void release(char* id) {
    pmix_info_t request = {PMIX_ALLOC_ID, .value = {PMIX_STRING, .data.string = id}};
    pmix_info_t* answer;
    size_t size;
    require(PMIx_Allocation_request(PMIX_ALLOC_RELEASE, &request, 1, &answer, &size), "releasing");
    PMIX_INFO_FREE(answer, size);
}

/* Copies the next text member of that name, and returns the rest. Use a JSON library for more. */
static const char* next_member(const char* json, const char* name, char value[static 256]) {
    const char* member = strstr(json, name) + strlen(name);
    sscanf(member, " : \"%255[^\"]", value);
    return member;
}

static void find_places(char* id, Place places[], int count) {
    pmix_info_t which = {PMIX_ALLOC_ID, .value = {PMIX_STRING, .data.string = id}};
    pmix_query_t query = {(char*[]){ALLOT_QUERY_SLOTS, NULL}, &which, 1};
    pmix_info_t* answer;
    size_t size;
    require(PMIx_Query_info(&query, 1, &answer, &size), "asking where the cores are");
    char* slots = take_text(answer, size, ALLOT_QUERY_SLOTS);
    const char *nodes = slots, *cpusets = slots;
    for (int i = 0; i < count; i++) {
        nodes = next_member(nodes, "\"node\"", places[i].node);
        cpusets = next_member(cpusets, "\"cpuset\"", places[i].cpuset);
    }
    free(slots);
}

/* A grant adds no slots to mpirun, so the workers oversubscribe. Open MPI 4 cannot bind a spawned
 * rank to a given core, so taskset does. */
static MPI_Comm spawn(char* program, Place places[], int count) {
    char *commands[count], *words[count][4], **arguments[count];
    int ones[count];
    MPI_Info infos[count];
    for (int i = 0; i < count; i++) {
        commands[i] = "taskset";
        arguments[i] =
            memcpy(words[i], (char*[]){"-c", places[i].cpuset, program, NULL}, sizeof words[i]);
        ones[i] = 1;
        MPI_Info_create(&infos[i]);
        MPI_Info_set(infos[i], "host", places[i].node);
    }
    /* These are about the whole job, and Open MPI 5 refuses to hear them twice. */
    MPI_Info_set(infos[0], "map_by", "slot:oversubscribe");
    MPI_Info_set(infos[0], "bind_to", "none");
    MPI_Comm workers;
    MPI_Comm_spawn_multiple(count, commands, arguments, ones, infos, 0, MPI_COMM_SELF, &workers,
                            MPI_ERRCODES_IGNORE);
    for (int i = 0; i < count; i++)
        MPI_Info_free(&infos[i]);
    return workers;
}

static void lead_round(char* program, int count) {
    Place granted[count], found[count];
    char* id = allocate(count);
    find_places(id, granted, count);
    MPI_Comm workers = spawn(program, granted, count);

    double pi;
    MPI_Gather(NULL, 0, MPI_BYTE, found, sizeof(Place), MPI_BYTE, MPI_ROOT, workers);
    MPI_Reduce(NULL, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_ROOT, workers);
    MPI_Comm_disconnect(&workers);
    for (int i = 0; i < count; i++)
        printf("worker %d: granted %s:%s, ran on %s:%s\n", i, granted[i].node, granted[i].cpuset,
               found[i].node, found[i].cpuset);
    printf("pi is %.9f\n", pi);

    release(id);
    free(id);
}

static void work(MPI_Comm leader, Place* here) {
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double sum = 0;
    for (int step = rank; step < STEPS; step += size) {
        const double x = (step + 0.5) / STEPS;
        sum += 4 / (1 + x * x) / STEPS;
    }
    MPI_Gather(here, sizeof *here, MPI_BYTE, NULL, 0, MPI_BYTE, 0, leader);
    MPI_Reduce(&sum, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, leader);
    MPI_Comm_disconnect(&leader);
}

static void lead(char* program, Place* here, int workers, int rounds) {
    require(workers >= 1 && workers <= MAX_WORKERS ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM, "WORKERS");
    printf("leader: runs on %s:%s\n", here->node, here->cpuset);
    /* MPI has done this already, and PMIx counts. */
    pmix_proc_t self;
    require(PMIx_Init(&self, NULL, 0), "PMIx_Init");
    for (int round = 0; round < rounds; round++)
        lead_round(program, workers);
    PMIx_Finalize(NULL, 0);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm leader;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&leader);
    Place here = {0};
    gethostname(here.node, sizeof here.node - 1);
    read_affinity(here.cpuset);

    if (leader != MPI_COMM_NULL)
        work(leader, &here);
    else if (rank == 0)
        lead(argv[0], &here, argc > 1 ? atoi(argv[1]) : 1, argc > 2 ? atoi(argv[2]) : 2);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
