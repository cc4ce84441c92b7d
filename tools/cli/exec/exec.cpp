#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/exec/commands.hpp"
#include "tools/cli/exec/control.hpp"
#include "tools/cli/exec/programs.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/flags.hpp"
#include "tools/command/scheduler_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

namespace allot::cli {
namespace {

using host::Reply;
using process::Words;

struct Arguments {
    RequestFlags flags;
    std::string server;
    std::string id;
    std::string name = fmt::format("allot-{}", getpid());
    std::string launcher;
    Words programs_by_label;
    Program program;
};

bool has_any(Infos request, std::initializer_list<const char*> keys) {
    return std::ranges::any_of(keys, [&](const char* key) { return find_info(request, key); });
}

InfoArray new_allocation(InfoArray request) {
    if (!has_any(request, {PMIX_ALLOC_NUM_NODES, PMIX_ALLOC_NODE_LIST, PMIX_NUM_SLOTS, ALLOT_SLOT,
                           PMIX_ALLOC_NUM_CPUS, PMIX_ALLOC_CPU_LIST, ALLOT_JOBSPEC}))
        request.add(PMIX_NUM_SLOTS, 1);
    return request.add(ALLOT_EPHEMERAL, true);
}

/// The time limit is left out: it is the step's, and not the allocation's.
InfoArray step_on(const std::string& id, Infos flags) {
    InfoArray request{{PMIX_ALLOC_ID, recall_id(id)}};
    for (const pmix_info_t& flag : flags) {
        if (key_of(flag) == PMIX_NUM_SLOTS || key_of(flag) == ALLOT_LABEL)
            request.add(key_of(flag), read_text(flag));
        else if (key_of(flag) != PMIX_ALLOC_TIME)
            throw InputError("with --id, only -n, --label and -t describe what to run on");
    }
    return request;
}

Words words_in(std::string_view text) {
    Words words;
    for (text = trim(text); !text.empty();)
        words.emplace_back(take_word(text));
    return words;
}

/// Under `allot run` these name the caller, which no rank may pose as.
Words environment_for_ranks() {
    Words environment = process::own_environment();
    process::unset_variable(environment, "PMIX_NAMESPACE");
    process::unset_variable(environment, "PMIX_RANK");
    return environment;
}

/// A job step that the server has started. It tells the server when its ranks have gone.
class GrantedStep {
public:
    GrantedStep(host::Connection& server, const Reply& grant)
        : server_(server), number_(grant.text(ALLOT_STEP)) {}
    GrantedStep(const GrantedStep&) = delete;
    GrantedStep& operator=(const GrantedStep&) = delete;

    /// Waits, so that the next command of a script finds the slots free.
    ~GrantedStep() {
        server_.allocate(ALLOT_END_STEP, {{ALLOT_STEP, number_}}).wait_for(std::chrono::minutes{1});
    }

    void end(const IdSet& ranks) {
        server_.allocate(ALLOT_END_STEP, {{ALLOT_STEP, number_}, {ALLOT_RANKS, ranks.text()}});
    }

private:
    host::Connection& server_;
    std::string number_;
};

int run(const Arguments& arguments) {
    const Programs programs{arguments.program.words, arguments.programs_by_label};
    StepSpec spec{.environment = environment_for_ranks(), .launcher = words_in(arguments.launcher)};
    check_launcher(spec.launcher);
    const InfoArray flags = arguments.flags.attributes();
    const bool is_new = arguments.id.empty();
    InfoArray request = is_new ? new_allocation(flags) : step_on(arguments.id, flags);
    request.add(ALLOT_COMMAND, programs.summary());
    const pmix_info_t* time = is_new ? nullptr : find_info(flags, PMIX_ALLOC_TIME);
    const std::chrono::duration<double> time_limit{time != nullptr ? read_number(*time) : 0};

    std::signal(SIGCHLD, SIG_DFL); // if it came to us ignored, we could not wait for a supervisor
    const auto control = std::make_shared<StepControl>();
    Session session{arguments.server,
                    [control](pmix_status_t event, Infos info) { control->on_event(event, info); }};
    const Reply grant =
        session.request(is_new ? PMIX_ALLOC_NEW : ALLOT_START_STEP, request, arguments.name);
    if (!grant.ok())
        session.throw_refusal(grant.status, arguments.name);
    if (grant.find(ALLOT_STEP) == nullptr)
        throw Failure(exit_invalid, "the allocation has no CPUs to run ranks on");

    GrantedStep granted{session.connection(), grant};
    spec.allocation = number_of(grant.text(PMIX_ALLOC_ID));
    spec.ranks = ranks::ranks_on(grant.text(ALLOT_QUERY_SLOTS));
    programs.assign_to(spec.ranks);
    spec.is_mpi = spec.ranks.size() > 1 && programs.use_mpi();

    process::SupervisorPool supervisors;
    RunningStep step{spec, supervisors};
    const process::Exit exit =
        control->watch(step, time_limit, [&](const IdSet& ranks) { granted.end(ranks); });
    if (!exit.error.empty())
        throw Failure(exit.code, exit.error);
    return exit.code;
}

} // namespace

Command exec_command() {
    const auto arguments = std::make_shared<Arguments>();
    return {
        .name = "exec",
        .summary = "Allocate, run a rank in each slot, and release",
        .options = all_options({
            arguments->flags.resource_options("--jobspec"),
            arguments->flags.order_options(),
            arguments->flags.yield_options(),
            arguments->flags.wait_options(),
            {{"-J,--name", "NAME", "A name for listings and `allot why`", &arguments->name},
             {"--id", "ID", "Run on idle slots of this allocation, which is kept", &arguments->id},
             {"--launcher", "COMMAND",
              "fork, or mpirun, prterun, prun, srun or flux with any options of yours",
              &arguments->launcher},
             {"-p,--program", "LABEL=COMMAND",
              "A shell command for the slots with this label. Repeatable",
              &arguments->programs_by_label},
             server_option(arguments->server),
             {"PROGRAM", "", "The program and its arguments", &arguments->program}},
        }),
        .examples = {"allot exec -c 4 -g 1 -t 30m -- ./train",
                     "allot exec -N 15 --slot 4,c=1,g=1 --slot c=1+ -- ./mpi-program",
                     "allot exec -s 4,g=1,label=gpu -s c=8,label=io -p io=./writer -- ./solver",
                     "allot exec --id 17 -n 2 -- hostname"},
        .run = [arguments] { return run(*arguments); }};
}

} // namespace allot::cli
