// Open MPI runs `allot agent HOST WORDS...` where it would run ssh, so the words are a command for
// a shell on that host. Unlike ssh it passes on the environment, and with that the job's secret.

#include "matcher/text/words.hpp"
#include "tools/batch/launcher_daemons.hpp"
#include "tools/cli/job/commands.hpp"
#include "tools/dispatch/submitting.hpp"
#include "tools/process/environment.hpp"
#include "tools/wire/uplink.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <span>

namespace allot::cli {
namespace {

using process::Words;

/// The launcher's variables describe its own process and server, and would mislead the daemon.
Words daemon_environment() {
    Words environment = process::own_environment();
    std::erase_if(environment, [](const std::string& entry) {
        return (entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_")) ||
               entry.starts_with("OMPI_MCA_ess") || entry.starts_with("PRTE_MCA_ess");
    });
    return environment;
}

/// The launcher of one of allot's tasks has the contact that its workers need.
bool serves_a_task() {
    return !process::variable(wire::worker_variable).empty();
}

wire::Finished run_on(const std::string& host, const std::string& line, bool& has_started) {
    events::Loop loop;
    // A batch system's warning reaches the daemon through its worker.
    const events::SignalWatch ignored{
        loop, {SIGUSR1, SIGUSR2}, [](const signalfd_siginfo& /*signal*/) {}};
    wire::Finished outcome{.stopped = "the server has stopped", .is_lost = true};
    std::optional<wire::Uplink> dispatcher;
    const auto take = [&](wire::Message& message) {
        wire::handle(
            message,
            [&](wire::Output& output) {
                dispatch::print_output(output);
                if (output.awaits_resume)
                    dispatcher->send(wire::Resume{0, output.rank});
            },
            [&](wire::Started& /*started*/) { has_started = true; },
            [&](wire::Finished& finished) {
                outcome = std::move(finished);
                loop.stop();
            });
    };
    dispatcher.emplace(loop,
                       wire::Contact::parse(process::variable(
                           serves_a_task() ? wire::worker_variable : wire::dispatcher_variable)),
                       wire::Patience::from_environment(),
                       wire::Uplink::Callbacks{take, [&](bool /*was_silent*/) { loop.stop(); }});
    dispatcher->send(
        wire::Enrol{daemon_environment(), process::InheritedLimits::of_this_process()});
    // The shell must outlive a warning, which is for the daemon.
    dispatcher->send(wire::Submit{
        .node = host,
        .programs = {{.command = {"/bin/sh", "-c", "trap : USR1 USR2; " + line}, .directory = "/"}},
        .options = {.mode = serves_a_task() ? wire::Mode::launcher : wire::Mode::daemon}});
    loop.run();
    return outcome;
}

int run(const Words& arguments) {
    if (arguments.size() < 2)
        throw Failure(exit_invalid, "give a host and a command");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const std::string& host = arguments.front();
    const std::string line = joined(std::span(arguments).subspan(1), " ");

    process::Descriptor record = batch::record_daemon(host);
    const bool is_prrte = line.find("prted") != std::string::npos;
    const auto bar = is_prrte ? batch::bar_from_joining(host) : process::Descriptor();
    bool has_started = false;
    const wire::Finished outcome = run_on(host, line, has_started);
    record = process::Descriptor{};
    if (!outcome.exit.error.empty() || (!has_started && !outcome.stopped.empty()))
        throw Failure(outcome.exit_code(),
                      fmt::format("mpirun's daemon: {}{}", outcome.stopped, outcome.exit.error));
    // The bar must last as long as mpirun, whose end kills this process. It sees the loss by
    // itself.
    while (is_prrte && !outcome.stopped.empty())
        pause();
    return outcome.exit_code();
}

} // namespace

Command agent_command() {
    const auto program = std::make_shared<Program>();
    return {.name = "agent",
            .summary = "Run a command on a node of the job, as ssh would; mpirun runs this",
            .options = {{"HOST", "", "The host, and then the command", program.get(), true}},
            .run = [program] { return run(program->words); }};
}

} // namespace allot::cli
