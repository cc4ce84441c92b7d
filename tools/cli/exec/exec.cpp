#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/exec/commands.hpp"
#include "tools/cli/exec/malleable.hpp"
#include "tools/cli/exec/stop_request.hpp"
#include "tools/cli/job/job_notice.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/cli/submit/request.hpp"
#include "tools/client/credentials.hpp"
#include "tools/client/flags.hpp"
#include "tools/command/scheduler_options.hpp"
#include "tools/mpi/family.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace allot::cli {
namespace {

using process::Words;

struct Arguments {
    RequestFlags flags;
    std::string server;
    std::string job;
    std::string id;
    std::string name = fmt::format("allot-{}", getpid());
    std::string launcher;
    Words programs_by_label;
    Program program;
    bool resizes = false;
    std::string stop_signal;
    std::string stop_file;
    bool is_malleable = false;
    MalleableOptions malleable;
};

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

/// Those for a label come first, and the one for all other slots last.
std::vector<wire::RankProgram> programs_in(const Arguments& arguments) {
    const std::string directory = std::filesystem::current_path();
    std::vector<wire::RankProgram> programs;
    for (const std::string& entry : arguments.programs_by_label) {
        std::string_view command = entry;
        const std::string label{take_until(command, '=')};
        if (label.empty() || trim(command).empty())
            throw InputError(fmt::format("--program {}: write LABEL=COMMAND", quote(entry)));
        if (std::ranges::count(programs, label, &wire::RankProgram::label) > 0)
            throw InputError(fmt::format("--program names the label {} twice", quote(label)));
        programs.push_back({.command = {"/bin/sh", "-c", std::string{trim(command)}},
                            .label = label,
                            .directory = directory});
    }
    if (!arguments.program.words.empty())
        programs.push_back({.command = arguments.program.words, .directory = directory});
    if (programs.empty())
        throw InputError("name a program, as in: allot exec -n 2 -- hostname");
    return programs;
}

/// Arguments are left out, since they may hold secrets and every user can list steps.
std::string name_of(const wire::RankProgram& program) {
    std::string_view command = program.command.back();
    return program.label.empty() ? program.command.front() : std::string{take_word(command)};
}

wire::Submit task_of(const Arguments& arguments) {
    wire::Submit task{.name = arguments.name,
                      .is_new = arguments.id.empty(),
                      .programs = programs_in(arguments),
                      .launcher = process::split_words(arguments.launcher)};
    mpi::Family family = mpi::Family::none;
    Words names;
    for (const wire::RankProgram& program : task.programs) {
        names.push_back(printable(name_of(program)));
        if (family == mpi::Family::none)
            family = mpi::family_of_program(name_of(program));
    }
    mpi::choose_launcher(task, family);
    const InfoArray flags = arguments.flags.attributes();
    InfoArray request = task.is_new ? with_default_slot(flags).add(ALLOT_WATCH, true)
                                    : step_on(arguments.id, flags);
    task.request = wire::attributes_of(request.add(ALLOT_COMMAND, joined(names, ", ")));
    if (const pmix_info_t* time = find_info(flags, PMIX_ALLOC_TIME))
        (task.is_new ? task.options.expiry : task.options.time_limit) = read_number(*time);
    return task;
}

/// Null for a program that keeps its nodes.
ResizeMethod::Maker resize_method_for(const Arguments& arguments, const wire::Submit& task) {
    const auto& [signal, file] = std::tie(arguments.stop_signal, arguments.stop_file);
    const bool has_stop_request = !(signal + file).empty();
    if (!arguments.resizes && has_stop_request)
        throw InputError("--stop-signal and --stop-file need --resize");
    if (arguments.is_malleable && has_stop_request)
        throw InputError("--malleable takes no --stop-signal or --stop-file");
    if ((arguments.resizes || arguments.is_malleable) && !task.is_new)
        throw InputError("a program that is resized gets an allocation of its own, and no --id");
    const bool counts_nodes =
        std::ranges::count(task.request, PMIX_ALLOC_NUM_NODES, &wire::RequestAttribute::key) > 0;
    if (arguments.is_malleable || (!has_stop_request && (counts_nodes || arguments.resizes) &&
                                   mpi::is_malleable(name_of(task.programs.back()))))
        return malleable_program(arguments.malleable);
    return arguments.resizes ? stop_request(signal, file) : nullptr;
}

int run(const Arguments& arguments) {
    use_server_of_job(arguments.job, arguments.server);
    const wire::Submit task = task_of(arguments);
    const ResizeMethod::Maker method = resize_method_for(arguments, task);
    std::optional<ForegroundTask> foreground{arguments.server};
    // A shell ends its script on Ctrl-C only if the command has died of it.
    const auto leave = [&](int code) {
        const bool was_interrupted = code == 128 + SIGINT && foreground->was_interrupted();
        foreground.reset();
        if (was_interrupted)
            process::die_by(SIGINT);
        return code;
    };
    try {
        const int code = method ? Resizer(*foreground, arguments.server, task, method).run()
                                : foreground->run(task);
        return leave(code);
    } catch (const Failure& failure) {
        leave(failure.code());
        throw;
    }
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
             launcher_option(arguments->launcher),
             {"--resize", "",
              "With a range of nodes: stop the program and start it again as nodes come and go",
              &arguments->resizes},
             {"--stop-signal", "SIGNAL",
              "How --resize asks it to save its state and end (default: USR1)",
              &arguments->stop_signal},
             {"--stop-file", "FILE", "Ask by making this file instead", &arguments->stop_file},
             {"--malleable", "", "It uses allot_mpi. Needed only for a script, such as Python's",
              &arguments->is_malleable},
             {"--state-dir", "DIR", "A shared folder for allot_mpi's state (default: this one)",
              &arguments->malleable.state_folder},
             {"--no-spawn", "", "Have allot_mpi relaunch even where it could spawn",
              &arguments->malleable.never_spawns},
             {"-p,--program", "LABEL=COMMAND",
              "A shell command for the slots with this label. Repeatable",
              &arguments->programs_by_label},
             server_option(arguments->server),
             job_option(arguments->job),
             {"PROGRAM", "", "The program and its arguments", &arguments->program}},
        }),
        .examples = {"allot exec -c 4 -g 1 -t 30m -- ./train",
                     "allot exec -N 15 --slot 4,c=1,g=1 --slot c=1+ -- ./mpi-program",
                     "allot exec -s 4,g=1,label=gpu -s c=8,label=io -p io=./writer -- ./solver",
                     "allot exec -N 2-8 --resize -- ./checkpointing-solver",
                     "allot exec --id 17 -n 2 -- hostname"},
        .run = [arguments] { return run(*arguments); }};
}

} // namespace allot::cli
