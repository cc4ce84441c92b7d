#include "attrs/begin_time.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/history/chart.hpp"
#include "tools/cli/history/sums.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/cli/submit/dispatcher_link.hpp"
#include "tools/journal/lines.hpp"
#include "tools/journal/record.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot::cli {
namespace {

struct HistoryArguments : RemoteArguments {
    std::string journal;
    std::string svg;
};

/// Takes a Capacity or a TaskRecord.
using Take = std::function<void(wire::Message&)>;

void read_journal(const std::string& path, const Take& take) {
    std::int64_t damaged = 0;
    journal::read_lines(path, [&](std::string_view line, std::int64_t /*offset*/) {
        if (std::optional<wire::Message> entry = journal::entry_in(line))
            take(*entry);
        else
            ++damaged;
    });
    if (damaged > 0)
        fmt::print(stderr, "allot history: {} passed over\n", counted(damaged, "damaged line"));
}

void ask_server(const std::string& server, const Take& take) {
    if (process::variable(wire::dispatcher_variable).empty())
        throw Failure(exit_no_server, "give --journal or --job, or run it under `allot run`");
    events::Loop loop;
    bool is_complete = false;
    DispatcherLink dispatcher{loop,
                              server,
                              {[&](wire::Message& message) {
                                   is_complete = std::holds_alternative<wire::Dismiss>(message);
                                   is_complete ? loop.stop() : take(message);
                               },
                               [&](bool /*was_silent*/) { loop.stop(); }}};
    dispatcher.send(wire::AskHistory{});
    loop.run();
    if (!is_complete)
        throw Failure(exit_no_server, "the server has stopped");
}

template <class... Cells>
void print_row(const Cells&... cells) {
    fmt::print("{:<16} {:<9} {:>3} {:>4} {:<19} {:>8} {:>8} {:>7} {:>4} {:>4} {:<10} {}\n",
               cells...);
}

/// Rows are printed as they come, since there may be millions.
void print_task(const wire::TaskRecord& task, bool is_first) {
    if (is_first)
        print_row("NAME", "STATE", "TRY", "EXIT", "START", "RAN", "CPU-TIME", "MIB", "CPUS", "GPUS",
                  "NODES", "COMMAND");
    const std::string command = printable(task.command) +
                                (task.reason.empty() ? "" : "  # " + without_controls(task.reason));
    if (task.slots.empty())
        return print_row(printable(task.name), journal::name_of(task.state), task.attempt, "-", "-",
                         "-", "-", "-", "-", "-", "-", command);
    print_row(printable(task.name), journal::name_of(task.state), task.attempt, task.exit_code,
              format_date(task.start), journal::precise_duration(task.end - task.start),
              journal::precise_duration(task.use.cpu_seconds),
              (task.use.peak_memory_kib + 1023) / 1024, journal::cpus_of(task),
              journal::gpus_of(task), without_controls(fold_hostlist(journal::nodes_of(task))),
              command);
}

int history(const HistoryArguments& arguments) {
    if (!arguments.journal.empty() && !(arguments.job + arguments.server).empty())
        throw InputError("give either --journal or a server");
    NodeTimeline nodes;
    HistorySums sums;
    TaskChart chart;
    bool is_first = true;
    const auto take = [&](wire::Message& message) {
        wire::handle(
            message, [&](wire::Capacity& capacity) { nodes.add(capacity); },
            [&](wire::TaskRecord& task) {
                nodes.add(task);
                sums.add(task);
                if (!arguments.svg.empty())
                    chart.add(task);
                if (arguments.json)
                    fmt::print("{}{}", is_first ? R"({"tasks":[)" : ",", journal::to_json(task));
                else if (arguments.svg.empty())
                    print_task(task, is_first);
                is_first = false;
            });
    };
    if (arguments.journal.empty())
        ask_server(arguments.server, take);
    else
        read_journal(arguments.journal, take);
    nodes.finish();
    if (arguments.json)
        fmt::print("{}],{}}}\n", is_first ? R"({"tasks":[)" : "", sums.json(nodes.core_seconds()));
    else
        fmt::print("{}{}", is_first || !arguments.svg.empty() ? "" : "\n",
                   sums.text(nodes.core_seconds()));
    if (!arguments.svg.empty())
        process::write_file(arguments.svg, chart.svg(nodes));
    return exit_ok;
}

} // namespace

Command history_command() {
    const auto arguments = std::make_shared<HistoryArguments>();
    return arguments->complete({
        .name = "history",
        .summary = "List the tasks that have ended, and sum up what they used",
        .options = {{"--journal", "FILE", "Those in this journal (default: the server's)",
                     &arguments->journal},
                    {"--svg", "FILE", "Draw them over time, instead of listing them",
                     &arguments->svg}},
        .examples = {"allot history --journal tasks.txt.journal --svg tasks.svg",
                     "allot history --job 4242"},
        .run = [arguments] { return history(*arguments); },
    });
}

} // namespace allot::cli
