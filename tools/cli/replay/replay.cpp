#include "matcher/text/duration.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "plugin/schedule/options.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/replay/plot.hpp"
#include "tools/command/scheduler_options.hpp"
#include "tools/process/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

namespace allot::cli {
namespace {

struct ReplayArguments {
    std::map<std::string, std::string> scheduler;
    std::string elastic = "0";
    std::string starts;
    std::string svg;
    bool json = false;
    std::string trace;
};

struct Summary {
    std::int64_t jobs = 0;
    std::int64_t skipped = 0;
    std::int64_t elastic = 0;
    double mean_wait = 0;
    double max_wait = 0;
    double mean_response = 0;
    double mean_bounded_slowdown = 0;
    double utilization = 0;
    double makespan = 0;
};

Summary summarize(const Trace& trace, const Replay& replay) {
    constexpr double shortest_run = 10;
    Summary summary{.skipped = trace.skipped};
    for (std::size_t index = 0; index < trace.jobs.size(); ++index) {
        const LoggedJob& logged = trace.jobs[index];
        const Replay::JobOutcome& job = replay.jobs[index];
        ++(job.start ? summary.jobs : summary.skipped);
        if (!job.start)
            continue;
        summary.elastic += job.is_elastic ? 1 : 0;
        summary.mean_wait += *job.start - logged.submit;
        summary.max_wait = std::max(summary.max_wait, *job.start - logged.submit);
        summary.mean_response += job.end - logged.submit;
        summary.mean_bounded_slowdown +=
            std::max(1.0, (job.end - logged.submit) / std::max(logged.run, shortest_run));
    }
    if (summary.jobs == 0)
        return summary;
    for (double* sum : {&summary.mean_wait, &summary.mean_response, &summary.mean_bounded_slowdown})
        *sum /= double(summary.jobs);
    const std::vector<Replay::Sample>& samples = replay.samples;
    summary.makespan = samples.back().time - samples.front().time;
    for (std::size_t next = 1; next < samples.size(); ++next)
        summary.utilization += double(samples[next - 1].cores_in_use) / double(replay.cores) *
                               (samples[next].time - samples[next - 1].time) / summary.makespan;
    return summary;
}

void print_text(const Summary& summary) {
    const auto print_time = [](std::string_view what, double seconds) {
        fmt::print("{:<23}{:.0f} s ({})\n", what, seconds, format_duration(seconds));
    };
    fmt::print("{:<23}{}, and {} skipped{}\n", "jobs", summary.jobs, summary.skipped,
               summary.elastic > 0 ? fmt::format("; {} were elastic", summary.elastic) : "");
    print_time("mean wait", summary.mean_wait);
    print_time("longest wait", summary.max_wait);
    print_time("mean response", summary.mean_response);
    fmt::print("{:<23}{:.1f}\n", "mean bounded slowdown", summary.mean_bounded_slowdown);
    fmt::print("{:<23}{:.1f}%\n", "cores in use", 100 * summary.utilization);
    print_time("makespan", summary.makespan);
}

void print_json(const Summary& summary) {
    const OrderedJson json{{"jobs", summary.jobs},
                           {"skipped", summary.skipped},
                           {"elastic", summary.elastic},
                           {"mean_wait", summary.mean_wait},
                           {"max_wait", summary.max_wait},
                           {"mean_response", summary.mean_response},
                           {"mean_bounded_slowdown", summary.mean_bounded_slowdown},
                           {"utilization", summary.utilization},
                           {"makespan", summary.makespan}};
    fmt::print("{}\n", json_text(json));
}

std::string starts_of(const Trace& trace, const Replay& replay) {
    std::string lines;
    for (std::size_t index = 0; index < trace.jobs.size(); ++index)
        if (const std::optional<double> start = replay.jobs[index].start)
            lines += fmt::format("{},{}\n", trace.jobs[index].number, *start);
    return lines;
}

/// Drawn only on a terminal, and erased at the end.
std::function<void(std::size_t)> progress_bar(std::size_t total) {
    if (isatty(STDERR_FILENO) == 0)
        return [](std::size_t) {};
    return [total](std::size_t done) {
        constexpr std::size_t width = 40;
        if (done == total)
            fmt::print(stderr, "\r\033[K");
        else if (done * 100 / total != (done - 1) * 100 / total || done == 1)
            fmt::print(stderr, "\r[{:<{}}] {} of {} jobs", std::string(done * width / total, '#'),
                       width, done, total);
    };
}

int run_replay(const ReplayArguments& arguments) {
    const std::optional<double> share = to_number(arguments.elastic);
    if (!share || *share < 0 || *share > 1)
        throw Failure(exit_invalid, "--elastic takes a share from 0 to 1, such as 0.25");
    std::vector<allot_option_t> given;
    for (const auto& [key, value] : arguments.scheduler)
        given.push_back({key.c_str(), value.empty() ? nullptr : value.c_str()});
    const plugin::InstanceOptions options = plugin::read_options(given);
    plugin::Configuration configuration = plugin::read_configuration(options.cluster);
    for (const std::string& warning : configuration.warnings)
        fmt::print(stderr, "allot replay: warning: {}\n", warning);
    const Trace trace = read_trace(arguments.trace);
    if (!trace.has_limits)
        fmt::print(stderr, "allot replay: warning: the log has no time limits, so each job's run "
                           "time is taken as its limit\n");

    const Replay replay = simulate(trace, std::move(configuration), options.settings, *share,
                                   progress_bar(trace.jobs.size()));
    (arguments.json ? print_json : print_text)(summarize(trace, replay));
    if (!arguments.starts.empty())
        process::write_file(arguments.starts, starts_of(trace, replay));
    if (!arguments.svg.empty())
        process::write_file(arguments.svg, plot(replay));
    return exit_ok;
}

} // namespace

Command replay_command() {
    const auto arguments = std::make_shared<ReplayArguments>();
    return {
        .name = "replay",
        .summary = "Run a job log through the scheduler, on a simulated clock",
        .options = all_options(
            {scheduler_options(arguments->scheduler),
             {{"--elastic", "SHARE",
               "Let this share of the jobs of several nodes run on as few as half of them",
               &arguments->elastic},
              {"--starts", "FILE", "Write a line 'job,start' for each job", &arguments->starts},
              {"--svg", "FILE", "Plot the use of cores and the queue's length", &arguments->svg},
              {"--json", "", "Print the summary as JSON", &arguments->json},
              {"TRACE", "", "A log in the Standard Workload Format, plain or gzipped",
               &arguments->trace, true}}}),
        .examples = {"allot replay --cluster cluster.yaml jobs.swf",
                     "allot replay --cluster slurm.conf --order short --svg use.svg jobs.swf"},
        .run = [arguments] { return run_replay(*arguments); },
    };
}

} // namespace allot::cli
