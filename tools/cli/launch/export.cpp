#include "include/allot.h"
#include "matcher/text/json.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/rankfile.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/credentials.hpp"
#include "tools/gpus/environment.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

struct ExportSettings {
    std::string format;
    std::string id;
    std::string server;
};

/// A slot with no CPU, such as one of storage alone, runs no rank.
std::vector<RankPlace> ranks_of(const std::string& slots) {
    std::vector<RankPlace> ranks;
    for (const Json& slot : parse_json(slots))
        if (!slot.at("cpus").get<std::string>().empty())
            ranks.push_back({slot.at("node"), slot.at("cpus"), gpus::selection_in(slot)});
    return ranks;
}

int run(const ExportSettings& settings) {
    const bool is_r = settings.format == "R";
    const std::string answer = Session{settings.server}.ask(
        is_r ? ALLOT_QUERY_R : ALLOT_QUERY_SLOTS, {{PMIX_ALLOC_ID, settings.id}},
        "allocation " + number_of(settings.id));
    if (is_r) {
        fmt::print("{}\n", answer);
        return exit_ok;
    }
    const std::vector<RankPlace> ranks = ranks_of(answer);
    if (ranks.empty())
        throw Failure(exit_invalid, "the allocation has no CPUs to run ranks on");
    fmt::print("{}", settings.format == "hostfile" ? hostfile_text(ranks) : rankfile_text(ranks));
    return exit_ok;
}

} // namespace

Command export_command() {
    const auto settings = std::make_shared<ExportSettings>();
    return {.name = "export",
            .summary = "Print an allocation as mpirun's hostfile or rankfile, or as Flux's R",
            .options = {server_option(settings->server),
                        {"FORMAT",
                         "",
                         "What to print",
                         &settings->format,
                         true,
                         {"hostfile", "rankfile", "R"}},
                        {"ID", "", "The allocation", &settings->id, true}},
            .examples = {"allot export hostfile 17 > hosts", "allot export rankfile 17 > ranks",
                         "allot export R 17 > R.json"},
            .run = [settings] { return run(*settings); }};
}

} // namespace allot::cli
