#include "include/allot.h"
#include "matcher/text/document.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/rankfile.hpp"
#include "tools/cli/remote/credentials.hpp"
#include "tools/cli/remote/session.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

struct Settings {
    std::string format;
    std::string id;
    std::string server;
};

/// A slot with no CPU, such as one of storage alone, runs no rank.
std::vector<RankPlace> ranks_of(const std::string& slots) {
    std::vector<RankPlace> ranks;
    const Document document{slots, ALLOT_QUERY_SLOTS};
    for (const Value slot : document.root().items()) {
        const auto text = [&](std::string_view key) { return std::string{slot.at(key).text()}; };
        if (!text("cpus").empty())
            ranks.push_back({text("node"), text("cpus"), text("gpus")});
    }
    return ranks;
}

int run(const Settings& settings) {
    const std::vector<RankPlace> ranks = ranks_of(Session{settings.server}.ask(
        ALLOT_QUERY_SLOTS, {{PMIX_ALLOC_ID, settings.id}}, "allocation " + number_of(settings.id)));
    if (ranks.empty())
        throw Failure(exit_invalid, "the allocation has no CPUs to run ranks on");
    fmt::print("{}", settings.format == "hostfile" ? hostfile_text(ranks) : rankfile_text(ranks));
    return exit_ok;
}

} // namespace

Command export_command() {
    const auto settings = std::make_shared<Settings>();
    return {.name = "export",
            .summary = "Print an allocation as a hostfile or rankfile, with a rank for each slot",
            .options =
                {server_option(settings->server),
                 {"FORMAT", "", "What to print", &settings->format, true, {"hostfile", "rankfile"}},
                 {"ID", "", "The allocation", &settings->id, true}},
            .examples = {"allot export hostfile 17 > hosts", "allot export rankfile 17 > ranks"},
            .run = [settings] { return run(*settings); }};
}

} // namespace allot::cli
