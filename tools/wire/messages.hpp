#pragma once

#include "attrs/reason.hpp"
#include "tools/process/task.hpp"

#include <map>
#include <tuple>
#include <variant>

// What submitters and workers say to the dispatcher, and it to them. All are of one release.
//
// A submitter numbers its tasks. Each try at running one is a run, which the dispatcher numbers,
// and messages between it and workers have the run's number in `task`.

namespace allot::wire {

using process::Words;
using TaskId = std::uint64_t;
using RankNumber = std::int64_t;

#define ALLOT_FIELDS(...)                                                                          \
    template <class Archive>                                                                       \
    void serialize(Archive& archive) {                                                             \
        archive(__VA_ARGS__);                                                                      \
    }

// Between any two.

/// Is answered with a Pong.
struct Ping {};
struct Pong {};

enum class Stream : std::uint8_t { output, error, result };

struct Output {
    TaskId task = 0;
    RankNumber rank = 0;
    Stream stream = Stream::output;
    std::string data;
    bool awaits_resume = false; ///< so a slow reader holds the rank up, as a pipe's would
    ALLOT_FIELDS(task, rank, stream, data, awaits_resume)
};

struct Resume {
    TaskId task = 0;
    RankNumber rank = 0;
    ALLOT_FIELDS(task, rank)
};

/// Is answered with one Input.
struct InputWanted {
    TaskId task = 0;
    RankNumber rank = 0;
    std::size_t piece = 0; ///< among RunOptions::pieces, if there are any
    ALLOT_FIELDS(task, rank, piece)
};

struct Input {
    TaskId task = 0;
    RankNumber rank = 0;
    std::string data;            ///< none is the end
    bool is_tentative = false;   ///< more is wanted only once the rank has read from this
    bool is_for_channel = false; ///< and not for standard input
    bool is_shared = false;      ///< other ranks will want this piece too
    ALLOT_FIELDS(task, rank, data, is_tentative, is_for_channel, is_shared)
};

struct SendSignal {
    TaskId task = 0;
    int number = 0;
    bool to_group = false; ///< as a terminal would
    ALLOT_FIELDS(task, number, to_group)
};

/// SIGTERM, and SIGKILL after `grace`. A task that has not started is withdrawn.
struct StopTask {
    TaskId task = 0;
    double grace = 0;
    std::string reason;
    std::vector<RankNumber> ranks; ///< to a worker
    ALLOT_FIELDS(task, grace, reason, ranks)
};

// From a submitter.

/// Its first message, with what its ranks inherit.
struct Enrol {
    Words environment;
    process::InheritedLimits limits;
    ALLOT_FIELDS(environment, limits.mask, limits.soft)
};

/// One of a PMIx request.
struct RequestAttribute {
    std::string key;
    std::variant<bool, double, std::string, std::vector<RequestAttribute>> value;
    bool is_required = false;
    ALLOT_FIELDS(key, value, is_required)
};

struct RankProgram {
    Words command;
    /// A slot runs the first program that has its label or none, and has not reached its count.
    std::string label;
    std::int64_t count = 0; ///< 0 is no limit
    Words variables;        ///< "NAME=value", which win over all
    std::string directory;
    ALLOT_FIELDS(command, label, count, variables, directory)
};

enum class Mode : std::uint8_t {
    command,
    /// The program stays, and forks for each call. python/allot/_worker.py says how it is told.
    forked_call,
    /// The program stays, on a grant that is kept for it, and makes each call itself.
    reused_call,
    /// Ends the program of reused calls.
    end_of_calls,
    /// A task's MPI launcher, or a daemon of that. It ends after the ranks, and holds no slot.
    launcher,
    /// A daemon of the user's own mpirun, which ends with its worker.
    daemon,
};

enum class InputFor : std::uint8_t { none, first_rank, all_ranks };

/// Either its data, or a digest of data that must be asked for.
struct InputPiece {
    std::string digest;
    std::string data;
    bool is_for_new_process = false; ///< one that has made calls already has had it
    ALLOT_FIELDS(digest, data, is_for_new_process)
};

/// How the ranks of a task are run, whichever slots they get.
struct RunOptions {
    Mode mode = Mode::command;
    InputFor input_for = InputFor::none;
    std::optional<std::string> input; ///< all of it; or else the ranks ask with InputWanted
    std::vector<InputPiece> pieces;   ///< if any, all of it instead
    bool merges_streams = false;      ///< one pipe keeps output and errors in their order
    double time_limit = 0;            ///< which the workers enforce; 0 is none
    double expiry = 0;                ///< the grant's, which they enforce if the server is silent
    /// The first rank gets two pipes to its submitter: one for Input, and one for Stream::result.
    bool has_channel = false;
    /// If a borrowed node is about to go, its ranks get no SIGTERM, but their submitter is told.
    bool gives_way = false;
    ALLOT_FIELDS(mode, input_for, input, pieces, merges_streams, time_limit, expiry, has_channel,
                 gives_way)
};

/// Is answered with Withdrawn, with Refused, or with Finished.
struct Submit {
    TaskId task = 0;
    std::string name; ///< the PMIX_ALLOC_REQ_ID
    std::vector<RequestAttribute> request;
    bool is_new = true; ///< or else the request names idle slots of an allocation
    std::string node;   ///< if given, the one program runs there, with no request and no slot
    std::vector<RankProgram> programs;
    Words launcher;                 ///< which wires the ranks up for MPI, if anything does
    bool launches_one_rank = false; ///< or else a single rank is started directly
    RunOptions options;
    // For its record.
    std::string title;   ///< if it is not `name`
    std::string command; ///< if it is not the words of the last program
    std::int64_t attempt = 1;
    ALLOT_FIELDS(task, name, request, is_new, node, programs, launcher, launches_one_rank, options,
                 title, command, attempt)
};

/// Is answered with an Explanation: what the server makes of a request, which it does not grant.
struct Explain {
    std::vector<RequestAttribute> request;
    ALLOT_FIELDS(request)
};

/// Is answered with a Capacity, and with another whenever that changes.
struct WatchCapacity {};

/// Is answered with each Capacity and TaskRecord that is remembered, and then with a Dismiss.
struct AskHistory {};

/// Has no effect on a task that has started.
struct Withdraw {
    TaskId task = 0;
    ALLOT_FIELDS(task)
};

// To a submitter.

struct Explanation {
    std::string json;
    ALLOT_FIELDS(json)
};

struct NodeGroup {
    std::string hosts;
    std::int64_t cores = 0; ///< of each
    bool operator==(const NodeGroup&) const = default;
    ALLOT_FIELDS(hosts, cores)
};

/// The nodes that there are from this time on. Times are seconds since 1970.
struct Capacity {
    double time = 0;
    std::vector<NodeGroup> groups;
    ALLOT_FIELDS(time, groups)
};

struct UsedSlot {
    std::string node;
    std::string cpus;
    std::string gpus;
    std::int64_t memory_mib = 0;
    ALLOT_FIELDS(node, cpus, gpus, memory_mib)
};

enum class TaskState : std::uint8_t { succeeded, failed, stopped, lost, refused };

/// One attempt at a task. One that did not start has no slots.
struct TaskRecord {
    std::string name;
    std::string command;
    std::int64_t attempt = 1;
    TaskState state = TaskState::refused;
    int exit_code = 0;
    std::string reason;
    std::vector<UsedSlot> slots;
    double submitted = 0;
    double start = 0;
    double end = 0;
    process::ResourceUse use; ///< the CPU time of all ranks, and the memory of the largest
    ALLOT_FIELDS(name, command, attempt, state, exit_code, reason, slots, submitted, start, end,
                 use)
};

/// Says why, to a task that has ALLOT_WATCH.
struct Waiting {
    TaskId task = 0;
    std::string text;
    ALLOT_FIELDS(task, text)
};

struct Withdrawn {
    TaskId task = 0;
    ALLOT_FIELDS(task)
};

struct Refused {
    TaskId task = 0;
    int status = 0; ///< PMIx's
    Reason reason;
    std::string cause; ///< as the list query names it
    TaskRecord record;
    ALLOT_FIELDS(task, status, reason, cause, record)
};

// Two of the reasons why a task is stopped.
inline constexpr const char* time_is_up = "it reached its time limit";
inline constexpr const char* was_released = "its resources were taken back";

struct Started {
    TaskId task = 0;
    Words nodes;    ///< of each rank
    Words to_spawn; ///< what to spawn for each rank, if the submitter is their launcher
    ALLOT_FIELDS(task, nodes, to_spawn)
};

/// To a task that gives way: the batch system will soon kill what runs on this node.
struct NodeLeaving {
    TaskId task = 0;
    std::string node;
    ALLOT_FIELDS(task, node)
};

/// All its processes have gone, or its node is set aside. Its slots have been given back.
struct Finished {
    TaskId task = 0;
    process::Exit exit;
    std::string stopped; ///< why allot cut it short, if it did
    bool is_lost = false;
    TaskRecord record;
    ALLOT_FIELDS(task, exit, stopped, is_lost, record)

    /// As `allot exec` exits.
    int exit_code() const {
        constexpr int cut_short = 124;
        constexpr int node_lost = 125;
        return is_lost ? node_lost : exit.code == 0 && !stopped.empty() ? cut_short : exit.code;
    }
};

/// The server has gone, so all tasks are being withdrawn or stopped.
struct ServerLost {};

// From a worker.

/// The first message of a node's worker.
struct NodeHello {
    std::uint64_t launch = 0;
    std::string node;
    std::int64_t place = 0; ///< among the launch's nodes, if the launcher says
    std::string report;     ///< of its hardware, if that was asked for
    Words environment;
    ALLOT_FIELDS(launch, node, place, report, environment)
};

/// The first message of a worker that an MPI launcher has started for one rank.
struct RankHello {
    TaskId task = 0;
    RankNumber rank = 0;
    ALLOT_FIELDS(task, rank)
};

enum class EndedBy : std::uint8_t {
    itself,
    order,
    time_limit,
    /// The batch system, or the MPI launcher, is ending the worker.
    termination,
    /// For that reason it was not started.
    refusal,
};

/// The rank and all its descendants have gone, and all their output has been sent.
struct RankEnded {
    TaskId task = 0;
    RankNumber rank = 0;
    process::Exit exit;
    EndedBy cause = EndedBy::itself;
    ALLOT_FIELDS(task, rank, exit, cause)
};

/// From a worker: its batch system has sent it this signal. To a worker: act as if yours had.
struct JobWarning {
    int signal = 0;
    ALLOT_FIELDS(signal)
};

/// From a worker: it has had SIGTERM, and leaves after its ranks. To a worker: do likewise.
/// From a submitter: it has no more tasks.
struct Leave {};

// To a worker.

struct RankSlot {
    RankNumber rank = 0;
    std::string label;
    std::string cpuset; ///< by the kernel's numbers
    std::int64_t cpu_count = 0;
    std::int64_t memory_mib = 0;
    std::map<std::string, std::string> gpu_variables;
    std::size_t program = 0;
    ALLOT_FIELDS(rank, label, cpuset, cpu_count, memory_mib, gpu_variables, program)
};

struct StartRanks {
    TaskId task = 0;
    std::uint64_t submitter = 0;
    Enrol inherited;
    Words node_variables; ///< the names of those that each node has its own value of
    std::string allocation;
    std::int64_t size = 0; ///< of the whole task
    std::vector<RankProgram> programs;
    std::vector<RankSlot> ranks;
    RunOptions options;
    ALLOT_FIELDS(task, submitter, inherited, node_variables, allocation, size, programs, ranks,
                 options)
};

/// The submitter has gone, so the programs that wait for its calls can go too.
struct Forget {
    std::uint64_t submitter = 0;
    ALLOT_FIELDS(submitter)
};

/// Kill whatever runs, and exit. A worker that has finished sends it first, and gets it back.
/// To a submitter: nothing of yours is left.
struct Dismiss {};

#undef ALLOT_FIELDS

using Message =
    std::variant<Ping, Pong, Output, Resume, InputWanted, Input, SendSignal, StopTask, Enrol,
                 Submit, Withdraw, Waiting, Withdrawn, Refused, Started, NodeLeaving, Finished,
                 ServerLost, NodeHello, RankHello, RankEnded, JobWarning, Leave, StartRanks, Forget,
                 Dismiss, Explain, Explanation, WatchCapacity, Capacity, AskHistory, TaskRecord>;

std::string encode(const Message& message);
/// Throws std::runtime_error.
Message decode(std::string bytes);

/// Calls the handler that takes this kind of message, if there is one.
template <class... Handlers>
void handle(Message& message, Handlers... handlers) {
    struct All : Handlers... {
        using Handlers::operator()...;
    } all{handlers...};
    std::visit(
        [&](auto& one) {
            if constexpr (std::is_invocable_v<All, decltype(one)>)
                all(one);
        },
        message);
}

} // namespace allot::wire
