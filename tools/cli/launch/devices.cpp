#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/rankfile.hpp"
#include "tools/gpus/environment.hpp"
#include "tools/process/child.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace allot::cli {
namespace {

struct DevicesSettings {
    std::string rankfile;
    Program program;
};

std::int64_t own_rank() {
    const std::optional<std::int64_t> rank = to_integer(process::variable("PMIX_RANK"));
    if (!rank)
        throw Failure(exit_invalid, "PMIX_RANK is not set; have mpirun start this command");
    return *rank;
}

gpus::Environment own_variables(const std::string& path) {
    const std::string rankfile = read_file(path);
    try {
        return gpus::environment_for(gpus_of_rank(rankfile, own_rank()));
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", path, error.what()));
    }
}

int run(const DevicesSettings& settings) {
    for (const auto& [name, value] : own_variables(settings.rankfile))
        setenv(name.c_str(), value.c_str(), 1);
    process::become(settings.program.words);
}

} // namespace

Command devices_command() {
    const auto settings = std::make_shared<DevicesSettings>();
    return {
        .name = "devices",
        .summary = "Run one rank, with only its own GPUs visible",
        .options = {{"-r,--rankfile", "FILE", "What `allot export rankfile` wrote",
                     &settings->rankfile, true},
                    {"PROGRAM", "", "The rank's program and arguments", &settings->program, true}},
        .examples = {"mpirun --rankfile ranks allot devices -r ranks ./program"},
        .run = [settings] { return run(*settings); }};
}

} // namespace allot::cli
