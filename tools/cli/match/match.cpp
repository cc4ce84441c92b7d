#include "plugin/config/configuration.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/match/session.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

struct MatchArguments {
    std::string cluster;
    std::string policy = "pack";
    std::string format = "text";
    std::string svg;
    std::int64_t work_limit = static_cast<std::int64_t>(SearchOptions{}.work_limit);
    std::vector<std::string> jobspecs;
};

MatchFormat format_named(std::string_view name) {
    if (name == "text")
        return MatchFormat::text;
    return name == "tree" ? MatchFormat::tree : MatchFormat::rv1;
}

/// The exit code is that of the first refusal.
int match_each(MatchSession& session, const std::vector<std::string>& paths) {
    ExitCode code = exit_ok;
    for (const std::string& path : paths) {
        const Verdict verdict = session.allocate(path == "-" ? "/dev/stdin" : path);
        session.flush();
        if (code == exit_ok)
            code = exit_code_of(verdict);
    }
    return code;
}

int run_match(const MatchArguments& arguments) {
    if (arguments.work_limit < 1)
        throw Failure(exit_invalid, "--work-limit must be at least 1");
    const SearchOptions options{arguments.policy == "low" ? Policy::low : Policy::pack,
                                static_cast<std::uint64_t>(arguments.work_limit)};
    const plugin::Configuration configuration = plugin::read_configuration(arguments.cluster);
    for (const std::string& warning : configuration.warnings)
        fmt::print(stderr, "allot match: warning: {}\n", warning);
    const std::shared_ptr<const Cluster>& cluster = configuration.cluster;
    const bool will_draw = !arguments.svg.empty();
    MatchSession session(cluster, options, format_named(arguments.format), will_draw);
    const int code = arguments.jobspecs.empty() ? run_match_script(session)
                                                : match_each(session, arguments.jobspecs);
    if (will_draw)
        write_svg({cluster, session.grants()}, arguments.svg);
    return code;
}

} // namespace

Command match_command() {
    const auto arguments = std::make_shared<MatchArguments>();
    return {
        .name = "match",
        .summary = "Match jobspecs on a cluster, with no server",
        .options =
            {
                cluster_option(arguments->cluster),
                {.names = "--policy",
                 .value = "POLICY",
                 .help = "pack (default): leanest and used nodes first; low: lowest numbers",
                 .target = &arguments->policy,
                 .choices = {"pack", "low"}},
                {.names = "--format",
                 .value = "FORMAT",
                 .help = "text (default) for people; tree or rv1 for a line of JSON each",
                 .target = &arguments->format,
                 .choices = {"text", "tree", "rv1"}},
                {"--svg", "FILE", "At the end, draw what is held into this file", &arguments->svg},
                {"--work-limit", "STEPS", "Steps of search before the verdict is undecided",
                 &arguments->work_limit},
                {"JOBSPEC", "",
                 "Files to match in turn, each grant kept; - is standard input. With none, read "
                 "commands as Fluxion's resource-query does: match, cancel, find and others",
                 &arguments->jobspecs},
            },
        .examples = {"allot match job.yaml",
                     "allot match --cluster cluster.yaml --format rv1 first.yaml second.yaml",
                     "echo match satisfiability job.yaml | allot match --cluster cluster.yaml"},
        .run = [arguments] { return run_match(*arguments); },
    };
}

} // namespace allot::cli
