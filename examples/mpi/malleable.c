/* An MPI program on an elastic allocation. It counts primes with a worker on each node that it
 * holds, gives nodes back when others wait for them, and takes idle ones when they are offered. It
 * stops at the first line, or the end, of its standard input.
 *
 *     allot wrap --server allotd.uri -- mpirun -n 1 --bind-to core ./malleable 1-8
 *
 * The ranks of one spawn can only finalize together, so each worker is spawned by itself. Nodes
 * change hands between rounds, when no worker holds any part of the result.
 */
#include <allot.h>
#include <mpi.h>
#include <pmix.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_WORKERS = 1024, NAME = 256, BLOCK = 1000, DISMISSED = -1, ROUND_MILLISECONDS = 50 };

static struct {
    MPI_Comm link;
    char node[NAME];
} workers[MAX_WORKERS];
static int worker_count;

/* Node counts, which PMIx's thread sets and the main thread takes. */
static int asked_back, offered;

static void on_event(size_t handler, pmix_status_t event, const pmix_proc_t* source,
                     pmix_info_t info[], size_t size, pmix_info_t* results, size_t result_count,
                     pmix_event_notification_cbfunc_fn_t done, void* data) {
    (void)handler, (void)source, (void)results, (void)result_count;
    if (event == ALLOT_EVENT_NODES_LOST) {
        fputs("malleable: nodes were taken before their workers had left\n", stderr);
        _exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < size; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_ALLOC_NUM_NODES))
            __atomic_store_n(event == ALLOT_EVENT_SHRINK ? &asked_back : &offered,
                             (int)info[i].value.data.uint64, __ATOMIC_SEQ_CST);
    done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, data);
}

/* Returns the nodes that the allocation then has, or 0 if the request was refused. */
static int request(pmix_alloc_directive_t directive, pmix_info_t attributes[], size_t count) {
    pmix_info_t* answer;
    size_t size;
    int nodes = 0;
    if (PMIx_Allocation_request(directive, attributes, count, &answer, &size) != PMIX_SUCCESS)
        return 0;
    for (size_t i = 0; i < size; i++)
        if (PMIX_CHECK_KEY(&answer[i], PMIX_ALLOC_NUM_NODES))
            nodes = (int)answer[i].value.data.uint64;
    PMIX_INFO_FREE(answer, size);
    return nodes;
}

/* Each spawn takes an idle slot, and a whole node is one slot. */
static void grow_to(int nodes, char* program) {
    for (; worker_count < nodes && worker_count < MAX_WORKERS; worker_count++) {
        MPI_Comm* link = &workers[worker_count].link;
        MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, link,
                       MPI_ERRCODES_IGNORE);
        MPI_Recv(workers[worker_count].node, NAME, MPI_CHAR, 0, 0, *link, MPI_STATUS_IGNORE);
        printf("%s joined\n", workers[worker_count].node);
    }
}

static void dismiss_newest_worker(void) {
    const long dismissed = DISMISSED;
    worker_count--;
    MPI_Send(&dismissed, 1, MPI_LONG, 0, 0, workers[worker_count].link);
    MPI_Comm_disconnect(&workers[worker_count].link);
    char* name = workers[worker_count].node;
    pmix_info_t node = {PMIX_ALLOC_NODE_LIST, .value = {PMIX_STRING, .data.string = name}};
    request(PMIX_ALLOC_RELEASE, &node, 1);
    printf("%s left\n", name);
}

static void follow_events(char* program) {
    for (int count = __atomic_exchange_n(&asked_back, 0, __ATOMIC_SEQ_CST); count > 0; count--)
        dismiss_newest_worker();
    /* An offer reserves nothing, so another job may have been quicker. */
    const int count = __atomic_exchange_n(&offered, 0, __ATOMIC_SEQ_CST);
    pmix_info_t more[] = {{PMIX_ALLOC_NUM_NODES, .value = {PMIX_UINT64, .data.uint64 = count}},
                          {PMIX_IMMEDIATE, .value = {PMIX_BOOL, .data.flag = true}}};
    if (count > 0)
        grow_to(request(PMIX_ALLOC_EXTEND, more, 2), program);
}

/* Gives each worker the next block of numbers, and returns the primes that they found. */
static long run_round(long* next) {
    long primes = 0;
    for (int i = 0; i < worker_count; i++, *next += BLOCK)
        MPI_Send(next, 1, MPI_LONG, 0, 0, workers[i].link);
    for (int i = 0; i < worker_count; i++) {
        long found;
        MPI_Recv(&found, 1, MPI_LONG, 0, 0, workers[i].link, MPI_STATUS_IGNORE);
        primes += found;
    }
    return primes;
}

static void lead(char* program, char* range) {
    pmix_proc_t self;
    PMIx_Init(&self, NULL, 0);
    pmix_status_t events[] = {ALLOT_EVENT_SHRINK, ALLOT_EVENT_OFFER, ALLOT_EVENT_NODES_LOST};
    PMIx_Register_event_handler(events, 3, NULL, 0, on_event, NULL, NULL);
    pmix_info_t nodes[] = {{PMIX_ALLOC_NUM_NODES, .value = {PMIX_STRING, .data.string = range}},
                           {ALLOT_ELASTIC, .value = {PMIX_BOOL, .data.flag = true}},
                           {ALLOT_EPHEMERAL, .value = {PMIX_BOOL, .data.flag = true}}};
    grow_to(request(PMIX_ALLOC_NEW, nodes, 3), program);
    if (worker_count == 0) {
        fprintf(stderr, "malleable: cannot get %s nodes\n", range);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }

    long next = 0, primes = 0;
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    do {
        primes += run_round(&next);
        follow_events(program);
    } while (poll(&input, 1, ROUND_MILLISECONDS) <= 0);
    while (worker_count > 0)
        dismiss_newest_worker();
    printf("there are %ld primes below %ld\n", primes, next);
    PMIx_Finalize(NULL, 0);
}

static int is_prime(long number) {
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

static void work(MPI_Comm leader) {
    char node[NAME] = "";
    gethostname(node, NAME - 1);
    MPI_Send(node, NAME, MPI_CHAR, 0, 0, leader);
    while (1) {
        long first, primes = 0;
        MPI_Recv(&first, 1, MPI_LONG, 0, 0, leader, MPI_STATUS_IGNORE);
        if (first == DISMISSED)
            break;
        for (long number = first; number < first + BLOCK; number++)
            primes += is_prime(number);
        MPI_Send(&primes, 1, MPI_LONG, 0, 0, leader);
    }
    MPI_Comm_disconnect(&leader);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    int rank;
    MPI_Comm leader;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&leader);
    if (leader != MPI_COMM_NULL)
        work(leader);
    else if (rank == 0)
        lead(argv[0], argc > 1 ? argv[1] : "1-4");
    MPI_Finalize();
    return EXIT_SUCCESS;
}
