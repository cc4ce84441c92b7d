#include "tools/cli/sweep/task_maker.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/command/scheduler_options.hpp"
#include "tools/mpi/launcher.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace allot::cli {
namespace {

constexpr std::size_t most_known = 10'000;
constexpr std::size_t longest_name = 200; ///< which leaves room for a line's number

/// Whether a shell would only split it at spaces, and run the file that its first word names.
bool needs_no_shell(std::string_view command) {
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view{" \t_./+,:@%=-"}.find(c) != std::string::npos;
    };
    const std::string_view program = command.substr(0, command.find_first_of(" \t="));
    return program.find('/') != std::string_view::npos && std::ranges::all_of(command, is_plain);
}

} // namespace

std::vector<Option> TaskOptions::options() {
    return all_options({flags.resource_options("--jobspec"),
                        flags.order_options(),
                        flags.yield_options(),
                        flags.wait_options(),
                        {{"-J,--name", "NAME", "A name for listings and the history", &name},
                         launcher_option(launcher)}});
}

TaskMaker::TaskMaker(events::Loop& loop, const TaskFile& file, const TaskOptions& defaults)
    : file_(file), defaults_(defaults),
      default_request_(wire::attributes_of(defaults.flags.attributes())),
      directory_(std::filesystem::current_path()), parser_(own_.options()), families_(loop) {}

const TaskMaker::Needs& TaskMaker::needs_of(const TaskLine& line) try {
    if (const auto known = known_.find(line.options); known != known_.end())
        return known->second;
    if (known_.size() == most_known)
        known_.clear();
    const std::string options{line.options};
    return known_.emplace(options, read_needs(options)).first->second;
} catch (const InputError& error) {
    throw file_.error_in(line.number, error.what());
}

TaskMaker::Needs TaskMaker::read_needs(const std::string& options) {
    own_.flags.clear();
    own_.name = own_.launcher = "";
    parser_.parse(options);
    std::vector<wire::RequestAttribute> merged = wire::attributes_of(own_.flags.attributes());
    std::vector<wire::RequestAttribute> kept = default_request_;
    std::erase_if(kept, [&](const wire::RequestAttribute& one) {
        return std::ranges::count(merged, one.key, &wire::RequestAttribute::key) > 0;
    });
    merged.insert(merged.end(), kept.begin(), kept.end());
    const InfoArray request = with_default_slot(wire::infos_of(merged));
    const pmix_info_t* time = find_info(request, PMIX_ALLOC_TIME);
    Needs needs{wire::attributes_of(request), own_.name,
                process::split_words(own_.launcher.empty() ? defaults_.launcher : own_.launcher),
                time != nullptr ? read_number(*time) : 0};
    if (!needs.launcher.empty() && needs.launcher.front() != "fork")
        mpi::check_launcher(needs.launcher.front());
    return needs;
}

wire::Submit TaskMaker::task_for(const TaskLine& line) {
    const Needs& needs = needs_of(line);
    const std::string& stem = !needs.name.empty()       ? needs.name
                              : !defaults_.name.empty() ? defaults_.name
                                                        : file_.name();
    const std::string program = process::split_words(line.command).front();
    wire::Submit task{
        .name = fmt::format("{}:{}", without_controls(std::string{first_bytes(stem, longest_name)}),
                            line.number),
        .request = needs.request,
        .programs = {{.command = needs_no_shell(line.command)
                                     ? process::split_words(line.command)
                                     : process::Words{"/bin/sh", "-c", std::string{line.command}},
                      .variables = {fmt::format("ALLOT_LINE={}", line.number)},
                      .directory = directory_}},
        .launcher = needs.launcher,
        .options = {.expiry = needs.time_limit},
        .title = needs.name,
        .command = std::string{line.command}};
    task.request.push_back({ALLOT_COMMAND, printable(program)});
    mpi::choose_launcher(task, families_.of(program));
    return task;
}

} // namespace allot::cli
