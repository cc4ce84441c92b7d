/* The two pipes between rank 0 and `allot exec`. A message is a line of fields, with tabs between.
 * Programs keep this side in their binaries, so a later allot must still speak it.
 *
 *   from the program                     from allot, one at a time
 *   hello  1  MPI'S-VERSION              spawn  PROGRAM  ARGUMENTS  "RANKS KEY=VALUE..."...
 *   want  LEAST  MOST                    shrink  RANKS
 *   done | saved | cannot  WHY           relaunch  RANKS-THAT-KEEP-DATA  FOLDER
 *
 * A relaunched program finds "RANKS RANKS-THAT-KEPT-DATA FOLDER" in ALLOT_MPI_STATE, and spawned
 * ranks find ALLOT_MPI_SPAWNED. */
#ifndef ALLOT_MPI_CHANNEL_H
#define ALLOT_MPI_CHANNEL_H

#include "support.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

typedef struct {
    int is_open;
    int orders;
    int replies;
} allot_mpi_channel_t;

static inline void allot_mpi_say(const allot_mpi_channel_t* channel, const char* line) {
    const size_t length = strlen(line);
    while (channel->is_open && write(channel->replies, line, length) < 0)
        allot_mpi_require(errno == EINTR, "allot has gone");
}

static inline void allot_mpi_say_hello(const allot_mpi_channel_t* channel) {
    /* `allot exec` knows a malleable program by this section. */
    static const char hello[] __attribute__((section(".allot_mpi"), used)) = "hello\t1\t";
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    char line[1024];
    int length = 0;
    MPI_Get_library_version(version, &length);
    size_t end = 0;
    for (const volatile char* letter = hello; *letter != '\0'; ++letter)
        line[end++] = *letter;
    for (const char* letter = version; *letter != '\0' && end < sizeof line - 2; ++letter)
        if (!isspace((unsigned char)*letter))
            line[end++] = *letter;
        else if (line[end - 1] != ' ')
            line[end++] = ' ';
    memcpy(line + end, "\n", 2);
    allot_mpi_say(channel, line);
}

/* A program that this one starts must not get the pipes. A Python call has three. */
static inline allot_mpi_channel_t allot_mpi_open_channel(void) {
    allot_mpi_channel_t channel = {0, -1, -1};
    const char* numbers = getenv("ALLOT_CHANNELS");
    if (numbers == NULL)
        return channel;
    char* rest = NULL;
    channel.orders = (int)strtol(numbers, &rest, 10);
    channel.replies = (int)strtol(rest, &rest, 10);
    channel.is_open = *rest == '\0' && fcntl(channel.orders, F_GETFD) == 0 &&
                      fcntl(channel.orders, F_SETFD, FD_CLOEXEC) == 0 &&
                      fcntl(channel.replies, F_SETFD, FD_CLOEXEC) == 0;
    return channel;
}

static inline int allot_mpi_has_order(const allot_mpi_channel_t* channel) {
    struct pollfd orders = {channel->orders, POLLIN, 0};
    return channel->is_open && poll(&orders, 1, 0) == 1 && (orders.revents & POLLIN) != 0;
}

/* The caller frees it. */
static inline char* allot_mpi_read_order(const allot_mpi_channel_t* channel) {
    enum { most = 4096 };
    char* line = NULL;
    size_t length = 0;
    while (length == 0 || line[length - 1] != '\n') {
        char* longer = (char*)realloc(line, length + most);
        allot_mpi_require(longer != NULL, "out of memory");
        line = longer;
        const ssize_t got = read(channel->orders, line + length, most);
        allot_mpi_require(got > 0 || (got < 0 && errno == EINTR), "allot has gone");
        length += got > 0 ? (size_t)got : 0;
    }
    line[length - 1] = '\0';
    return line;
}

#endif
