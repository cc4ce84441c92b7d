// Open MPI runs `allot agent HOST WORDS...` where it would run ssh, so the words are a command for
// a shell on that host. Unlike ssh it passes on the environment, and with that the job's secret.

#include "matcher/text/words.hpp"
#include "tools/batch/flux.hpp"
#include "tools/batch/launcher_daemons.hpp"
#include "tools/batch/slurm_steps.hpp"
#include "tools/batch/subprocess.hpp"
#include "tools/cli/job/commands.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <memory>

namespace allot::cli {
namespace {

using process::Words;

Words command_on(const std::string& host) {
    if (batch::enclosing_system() == batch::System::flux)
        return batch::flux_exec_on(host);
    Words words = batch::srun_in(batch::slurm_job_on(host));
    words.insert(words.end(), {"--nodelist=" + host, "--nodes=1", "--ntasks=1", "--mpi=none",
                               "--input=none", "--job-name=allot-agent"});
    return words;
}

/// The number in `--mca ess_base_vpid "3"`.
std::string daemon_rank_in(std::string_view line) {
    constexpr std::string_view option = "ess_base_vpid";
    line.remove_prefix(std::min(line.find(option), line.size()));
    take_word(line);
    std::string rank{take_word(line)};
    std::erase_if(rank, [](char c) { return !is_digit(c); });
    return rank;
}

/// The launcher's variables describe its own process and server, and would mislead the daemon.
Words daemon_environment() {
    Words environment = process::own_environment();
    std::erase_if(environment, [](const std::string& entry) {
        return (entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_")) ||
               entry.starts_with("OMPI_MCA_ess") || entry.starts_with("PRTE_MCA_ess");
    });
    return environment;
}

int run(const Words& arguments) {
    if (arguments.size() < 2)
        throw Failure(exit_invalid, "give a host and a command");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const std::string& host = arguments.front();
    const std::string line = fmt::to_string(fmt::join(arguments.begin() + 1, arguments.end(), " "));
    Words command = command_on(host);
    command.insert(command.end(), {"sh", "-c", line});

    batch::record_daemon(host, getppid(), daemon_rank_in(line));
    const bool is_prrte = line.find("prted") != std::string::npos;
    const auto bar = is_prrte ? batch::bar_from_joining(host) : process::Descriptor();
    batch::Subprocess step(command, daemon_environment(), nullptr);
    while (const std::optional<std::string> output = step.read_line())
        if (!batch::is_excused(host))
            fmt::print(stderr, "{}\n", *output);
    const int code = step.exit_code();
    // mpirun would take an exit for a failure. Its own end kills this process.
    while (batch::is_excused(host))
        pause();
    return code;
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
