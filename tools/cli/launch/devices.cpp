#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/process.hpp"
#include "tools/cli/launch/rankfile.hpp"
#include "tools/host/process.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <numeric>

namespace allot::cli {
namespace {

constexpr std::int64_t max_gpus_of_a_rank = 4096;

struct Settings {
    std::string rankfile;
    Program program;
};

std::int64_t own_rank() {
    const std::optional<std::int64_t> rank = to_integer(host::variable("PMIX_RANK"));
    if (!rank)
        throw Failure(exit_invalid, "PMIX_RANK is not set; have mpirun start this command");
    return *rank;
}

std::vector<std::int64_t> own_gpus(const std::string& path) {
    const std::string rankfile = read_file(path);
    try {
        const IdSet set = gpus_of_rank(rankfile, own_rank());
        if (set.size() > max_gpus_of_a_rank)
            throw InputError(fmt::format("a rank has more than {} GPUs", max_gpus_of_a_rank));
        std::vector<std::int64_t> gpus;
        for (const auto [first, last] : set.ranges())
            for (std::int64_t gpu = first; gpu <= last; ++gpu)
                gpus.push_back(gpu);
        return gpus;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", path, error.what()));
    }
}

void set_list(const char* variable, const std::vector<std::int64_t>& numbers) {
    setenv(variable, fmt::format("{}", fmt::join(numbers, ",")).c_str(), 1);
}

int run(const Settings& settings) {
    std::vector<std::int64_t> gpus = own_gpus(settings.rankfile);
    for (const char* variable :
         {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"})
        set_list(variable, gpus);
    // HIP counts among the GPUs that ROCR has left, and would otherwise apply CUDA's list to them.
    std::iota(gpus.begin(), gpus.end(), 0);
    set_list("HIP_VISIBLE_DEVICES", gpus);
    become(settings.program.words);
}

} // namespace

Command devices_command() {
    const auto settings = std::make_shared<Settings>();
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
