#include "tools/batch/report.hpp"
#include "tools/batch/slurm.hpp"
#include "tools/cli/job/commands.hpp"
#include "tools/host/process.hpp"
#include "tools/host/runtime.hpp"
#include "tools/parent/lifeline.hpp"

#include <fmt/core.h>

#include <memory>
#include <thread>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;

struct Settings {
    std::string folder;
    std::optional<std::int64_t> port;
};

void print(const batch::NodeReport& report) {
    // One write for each line, so that no launcher can split one.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const std::string lines = batch::to_lines(report);
    for (std::size_t at = 0, end = 0; at < lines.size(); at = end) {
        end = lines.find('\n', at) + 1;
        fmt::print("{}", lines.substr(at, end - at));
    }
}

/// As a rule salloc ends the job first, and Slurm kills this process during the pause.
[[noreturn]] void cancel_own_job() {
    for (auto pause = 2s;; pause = 20s) {
        std::this_thread::sleep_for(pause);
        try {
            batch::Slurm().run({"scancel", host::variable("SLURM_JOB_ID")});
        } catch (const batch::CommandError&) {
            continue;
        }
    }
}

int run(const Settings& settings) {
    batch::NodeReport report = batch::report_this_node();
    if (settings.port) {
        const parent::Lifeline lifeline(report.launcher, static_cast<int>(*settings.port));
        report.lifeline = lifeline.name();
        print(report);
        lifeline.wait_until_broken();
        cancel_own_job();
    }
    if (settings.folder.empty())
        print(report);
    else
        host::replace_file(settings.folder + "/" + report.topology.host, batch::to_lines(report),
                           0600);
    return exit_ok;
}

} // namespace

Command node_command() {
    const auto settings = std::make_shared<Settings>();
    return {.name = "node",
            .summary = "Report this node's hardware; allot runs this on the nodes of a job",
            .options = {{"--into", "FOLDER", "Write a file there instead of printing",
                         &settings->folder},
                        {"--lifeline", "PORT",
                         "Connect to srun's host, and cancel this Slurm job if that breaks",
                         &settings->port}},
            .run = [settings] { return run(*settings); }};
}

} // namespace allot::cli
