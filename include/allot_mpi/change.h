/* One change, from allot's order to the new communicator.
 *
 * A relaunch is two changes. The old run shrinks to the ranks that will keep data, and saves. The
 * new run restores those, and grows from them. So to the program it looks as a spawn does. */
#ifndef ALLOT_MPI_CHANGE_H
#define ALLOT_MPI_CHANGE_H

#include "channel.h"
#include "store.h"

typedef enum {
    allot_mpi_steady,
    allot_mpi_in_place,
    allot_mpi_saving,
    allot_mpi_restoring
} allot_mpi_phase_t;

typedef struct {
    int is_malleable;
    int is_late; /* and has yet to poll */
    int has_spawned;
    allot_mpi_channel_t channel;
    MPI_Comm comm; /* the program's; in a change, `both` */
    MPI_Comm own;  /* a duplicate, for this library's messages */
    int has_order; /* the answer to `news` */
    MPI_Request news;

    allot_mpi_phase_t phase;
    int old_size;
    int new_size;
    MPI_Comm before; /* the program's, if a spawn has replaced it */
    char* folder;
    FILE* file;      /* while saving */
    int saved_ranks; /* while restoring; `kept_ranks` of them had data of their own */
    int kept_ranks;
    size_t moved[allot_mpi_kinds];
} allot_mpi_state_t;

#ifdef __cplusplus
extern "C" {
#endif
/* One for the whole program, however many of its files include this. */
__attribute__((weak)) allot_mpi_state_t allot_mpi_state;
#ifdef __cplusplus
}
#endif

static inline void allot_mpi_free(MPI_Comm* comm) {
    if (*comm != MPI_COMM_NULL && *comm != MPI_COMM_WORLD)
        MPI_Comm_free(comm);
    *comm = MPI_COMM_NULL;
}

static inline void allot_mpi_use(MPI_Comm comm) {
    allot_mpi_free(&allot_mpi_state.own);
    allot_mpi_state.comm = comm;
    if (comm != MPI_COMM_NULL)
        MPI_Comm_dup(comm, &allot_mpi_state.own);
}

/* MPI_Finalize calls this first. By itself it would not wait for the ranks of other spawns. */
static inline int allot_mpi_finish(MPI_Comm self, int key, void* value, void* extra) {
    (void)self, (void)key, (void)value, (void)extra;
    allot_mpi_state_t* state = &allot_mpi_state;
    MPI_Wait(&state->news, MPI_STATUS_IGNORE);
    if (state->has_spawned && state->own != MPI_COMM_NULL)
        MPI_Barrier(state->own);
    allot_mpi_free(&state->own);
    allot_mpi_free(&state->comm);
    return MPI_SUCCESS;
}

/* Open MPI hangs if a merged communicator is disconnected, so all are only freed. */
static inline void allot_mpi_merge(MPI_Comm* link, int is_new) {
    allot_mpi_state_t* state = &allot_mpi_state;
    int others = 0;
    MPI_Comm both;
    MPI_Comm_remote_size(*link, &others);
    MPI_Intercomm_merge(*link, is_new, &both);
    MPI_Comm_free(link);
    state->has_spawned = 1;
    state->phase = allot_mpi_in_place;
    state->new_size = allot_mpi_size(both);
    state->old_size = is_new ? others : state->new_size - others;
    state->before = state->comm;
    allot_mpi_use(both);
}

static inline void allot_mpi_spawn(char* order) {
    const size_t most = strlen(order) / 2 + 2;
    char** commands = (char**)allot_mpi_zeros(most, sizeof(char*));
    char** words = (char**)allot_mpi_zeros(most, sizeof(char*));
    char*** arguments = (char***)allot_mpi_zeros(most, sizeof(char**));
    int* ranks = (int*)allot_mpi_zeros(most, sizeof(int));
    MPI_Info* infos = (MPI_Info*)allot_mpi_zeros(most, sizeof(MPI_Info));
    char* program = allot_mpi_field(&order, '\t');
    char** word = words;
    for (char* rest = allot_mpi_field(&order, '\t'); *rest != '\0';)
        *word++ = allot_mpi_field(&rest, ' ');
    int nodes = 0;
    for (; *order != '\0'; ++nodes) {
        char* rest = allot_mpi_field(&order, '\t');
        commands[nodes] = program;
        arguments[nodes] = words;
        ranks[nodes] = allot_mpi_number(&rest, ' ');
        MPI_Info_create(&infos[nodes]);
        while (*rest != '\0') {
            const char* key = allot_mpi_field(&rest, '=');
            MPI_Info_set(infos[nodes], key, allot_mpi_field(&rest, ' '));
        }
    }
    MPI_Comm link;
    MPI_Comm_spawn_multiple(nodes, commands, arguments, ranks, infos, 0, allot_mpi_state.own, &link,
                            MPI_ERRCODES_IGNORE);
    allot_mpi_merge(&link, 0);
    while (nodes-- > 0)
        MPI_Info_free(&infos[nodes]);
    free(commands), free(words), free(arguments), free(ranks), free(infos);
}

static inline int allot_mpi_holds_on_all(int holds) {
    int all = 0;
    MPI_Allreduce(&holds, &all, 1, MPI_INT, MPI_LAND, allot_mpi_state.own);
    return all;
}

static inline void allot_mpi_begin_to_save(char* order) {
    allot_mpi_state_t* state = &allot_mpi_state;
    state->new_size = allot_mpi_number(&order, '\t');
    state->file = allot_mpi_open_state(order, allot_mpi_rank(state->own), "wb");
    if (allot_mpi_holds_on_all(state->file != NULL)) {
        state->phase = allot_mpi_saving;
        return;
    }
    if (state->file != NULL)
        fclose(state->file);
    allot_mpi_say(&state->channel, "cannot\tnot all its nodes can write to --state-dir\n");
}

static inline void allot_mpi_begin_to_restore(char* saved) {
    allot_mpi_state_t* state = &allot_mpi_state;
    state->phase = allot_mpi_restoring;
    state->saved_ranks = allot_mpi_number(&saved, ' ');
    state->kept_ranks = allot_mpi_number(&saved, ' ');
    state->folder = allot_mpi_copy(saved);
    state->new_size = allot_mpi_size(state->own);
    state->old_size = state->kept_ranks < state->new_size ? state->kept_ranks : state->new_size;
}

static inline void allot_mpi_obey(void) {
    allot_mpi_state_t* state = &allot_mpi_state;
    char* read =
        state->channel.is_open ? allot_mpi_read_order(&state->channel) : allot_mpi_copy("");
    char* line = allot_mpi_broadcast_text(read, state->own);
    char* order = line;
    const char* word = allot_mpi_field(&order, '\t');
    state->old_size = allot_mpi_size(state->own);
    if (strcmp(word, "spawn") == 0) {
        allot_mpi_spawn(order);
    } else if (strcmp(word, "shrink") == 0) {
        state->phase = allot_mpi_in_place;
        state->new_size = allot_mpi_number(&order, '\t');
    } else {
        allot_mpi_begin_to_save(order);
    }
    free(line), free(read);
}

static inline void allot_mpi_start_with_others(void) {
    allot_mpi_state_t* state = &allot_mpi_state;
    if (allot_mpi_rank(MPI_COMM_WORLD) == 0)
        state->channel = allot_mpi_open_channel();
    state->is_malleable = state->channel.is_open;
    allot_mpi_broadcast(&state->is_malleable, sizeof state->is_malleable, MPI_COMM_WORLD);
    state->comm = MPI_COMM_WORLD;
    if (!state->is_malleable)
        return;
    allot_mpi_use(MPI_COMM_WORLD);
    allot_mpi_say_hello(&state->channel);
    const char* variable = getenv("ALLOT_MPI_STATE");
    char* saved = allot_mpi_broadcast_text(variable != NULL ? variable : "", state->own);
    if (*saved != '\0')
        allot_mpi_begin_to_restore(saved);
    free(saved);
}

static inline int allot_mpi_init(int* argc, char*** argv, MPI_Comm* comm) {
    allot_mpi_state_t* state = &allot_mpi_state;
    int is_initialized = 0;
    MPI_Initialized(&is_initialized);
    if (!is_initialized)
        MPI_Init(argc, argv);
    state->comm = state->own = state->before = MPI_COMM_NULL;
    state->news = MPI_REQUEST_NULL;
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    state->is_malleable = parent != MPI_COMM_NULL && getenv("ALLOT_MPI_SPAWNED") != NULL;
    if (state->is_malleable)
        allot_mpi_merge(&parent, 1);
    else
        allot_mpi_start_with_others();
    if (state->is_malleable) {
        int key = 0;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, allot_mpi_finish, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    *comm = state->comm;
    state->is_late = state->phase != allot_mpi_steady;
    return state->is_late;
}

static inline void allot_mpi_want(int least_nodes, int most_nodes) {
    static int has_advised;
    const allot_mpi_state_t* state = &allot_mpi_state;
    allot_mpi_require(least_nodes >= 1 && most_nodes >= least_nodes,
                      "a range of nodes must begin at 1 or more, and not end below that");
    char line[64];
    snprintf(line, sizeof line, "want\t%d\t%d\n", least_nodes, most_nodes);
    if (!state->is_late)
        allot_mpi_say(&state->channel, line);
    const int is_under_allot = getenv("ALLOT_ID") != NULL || getenv("ALLOT_DISPATCHER") != NULL;
    if (!state->is_malleable && is_under_allot && allot_mpi_rank(MPI_COMM_WORLD) == 0 &&
        !has_advised++)
        fputs("allot_mpi: the size is fixed, unless `allot exec --malleable -N MIN-MAX` starts the "
              "program\n",
              stderr);
}

/* Each poll gets the news that the one before it sent off, and so waits for no other rank. */
static inline int allot_mpi_begin(allot_mpi_change_t* change) {
    allot_mpi_state_t* state = &allot_mpi_state;
    if (!state->is_malleable || state->comm == MPI_COMM_NULL)
        return 0;
    if (!state->is_late) {
        allot_mpi_require(state->phase == allot_mpi_steady, "a change has not been committed");
        MPI_Wait(&state->news, MPI_STATUS_IGNORE);
        if (state->has_order)
            allot_mpi_obey();
    }
    state->is_late = state->has_order = 0;
    if (state->phase == allot_mpi_steady) {
        state->has_order = allot_mpi_has_order(&state->channel);
        MPI_Ibcast(&state->has_order, 1, MPI_INT, 0, state->own, &state->news);
        return 0;
    }
    memset(state->moved, 0, sizeof state->moved);
    change->both = state->comm;
    change->old_size = state->old_size;
    change->new_size = state->new_size;
    return 1;
}

/* If that fails and no data has moved, the program goes on as it was. */
static inline int allot_mpi_finish_saving(void) {
    allot_mpi_state_t* state = &allot_mpi_state;
    const size_t* moved = state->moved;
    const int has_state = moved[0] + moved[1] + moved[2] > 0;
    const int is_saved = allot_mpi_holds_on_all(allot_mpi_close_state(state->file) && has_state);
    allot_mpi_say(&state->channel, is_saved    ? "saved\n"
                                   : has_state ? "cannot\tits state does not fit in --state-dir\n"
                                               : "cannot\tit has registered no state\n");
    allot_mpi_require(is_saved || state->new_size == state->old_size,
                      "it must shrink, and cannot save its state");
    /* No rank may end, and so give its launcher cause to end the others, before allot knows. */
    MPI_Barrier(state->own);
    return is_saved;
}

static inline void allot_mpi_end(allot_mpi_change_t* change, MPI_Comm* comm) {
    allot_mpi_state_t* state = &allot_mpi_state;
    allot_mpi_require(state->phase != allot_mpi_steady, "there is no change to commit");
    MPI_Comm next = state->comm;
    if (state->phase == allot_mpi_saving && allot_mpi_finish_saving())
        next = MPI_COMM_NULL;
    else if (state->phase == allot_mpi_in_place && state->new_size < state->old_size)
        MPI_Comm_split(state->comm, allot_mpi_rank(next) < state->new_size ? 0 : MPI_UNDEFINED, 0,
                       &next);
    if (next != state->comm) {
        allot_mpi_free(&state->comm);
        allot_mpi_use(next);
    }
    allot_mpi_free(&state->before);
    if (state->phase != allot_mpi_saving)
        allot_mpi_say(&state->channel, "done\n");
    free(state->folder);
    state->folder = NULL;
    state->phase = allot_mpi_steady;
    change->both = MPI_COMM_NULL;
    *comm = next;
}

#endif
