#include "tools/command/command.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/suggest.hpp"
#include "tools/process/child.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>
#include <hwloc.h>
#include <pmix.h>

#include <algorithm>
#include <span>

namespace allot::cli {
namespace {

using Words = std::span<const char* const>;

std::string version(const std::string& program) {
    const unsigned hwloc_api = hwloc_get_api_version();
    return fmt::format("{} {}\n{}\nhwloc {} (API {}.{} in use)", program, PACKAGE_VERSION,
                       PMIx_Get_version(), HWLOC_VERSION, hwloc_api >> 16, (hwloc_api >> 8) & 0xff);
}

template <typename Value>
CLI::Option* declare(CLI::App& app, const Option& option, Value& target) {
    return app.add_option(option.names, target, option.help);
}

CLI::Option* declare(CLI::App& app, const Option& option, bool& target) {
    return app.add_flag(option.names, target, option.help);
}

CLI::Option* declare(CLI::App& app, const Option& option, std::vector<std::string>& target) {
    CLI::Option* declared = app.add_option(option.names, target, option.help);
    return declared->allow_extra_args(declared->get_positional());
}

CLI::Option* declare(CLI::App& app, const Option& option, Program& target) {
    app.positionals_at_end();
    return app.add_option(option.names, target.words, option.help);
}

void declare(CLI::App& app, const Command& command) {
    for (const Option& option : command.options) {
        CLI::Option* declared =
            std::visit([&](auto* target) { return declare(app, option, *target); }, option.target);
        declared->type_name(option.value)->required(option.required);
        if (option.joins_repeats)
            declared->join(',');
        if (!option.choices.empty())
            declared->transform(CLI::IsMember(option.choices, CLI::ignore_case));
    }
    for (const Command& subcommand : command.subcommands)
        declare(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand);
    app.require_subcommand(command.subcommands.empty() ? 0 : 1, 1);

    std::string footer = command.examples.empty() ? "" : "Examples:";
    for (const std::string& line : command.examples)
        footer += "\n  " + line;
    app.footer(footer);
}

/// CLI11 reads a word in brackets as a list, which would break `sh -c '[ -e file ]'`.
void restore_program(const CLI::App& app, const Command& command, Words line) {
    for (const Option& option : command.options) {
        if (Program* const* program = std::get_if<Program*>(&option.target)) {
            const auto count = std::ranges::count(app.parse_order(), app.get_option(option.names));
            (*program)->words.assign(line.end() - count, line.end());
        }
    }
}

/// The command that the line names, with its part of the parser.
struct Chosen {
    const CLI::App* app;
    const Command* command;
    std::string title; ///< "allot match"
};

Chosen chosen_in(const CLI::App& app, const Command& command, const std::string& title) {
    for (const Command& subcommand : command.subcommands) {
        if (app.got_subcommand(subcommand.name)) {
            return chosen_in(*app.get_subcommand(subcommand.name), subcommand,
                             title + " " + subcommand.name);
        }
    }
    return {&app, &command, title};
}

std::string usage_error(const Chosen& chosen, const CLI::ParseError& error) {
    const std::vector<std::string> unknown = chosen.app->remaining();
    if (chosen.command->subcommands.empty() || unknown.empty())
        return error.what();
    std::vector<std::string_view> names;
    names.reserve(chosen.command->subcommands.size());
    for (const Command& subcommand : chosen.command->subcommands)
        names.emplace_back(subcommand.name);
    return fmt::format("'{}' is not a command{}", unknown[0], suggestion(unknown[0], names));
}

int report(const Chosen& chosen, int code, std::string_view message) {
    std::fflush(stdout);
    fmt::print(stderr, "{}: {}\n", chosen.title, message);
    return code;
}

int run(const Chosen& chosen) {
    try {
        const int code = chosen.command->run();
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            return report(chosen, exit_failure, "cannot write to standard output");
        return code;
    } catch (const Failure& failure) {
        return report(chosen, failure.code(), failure.what());
    } catch (const process::ProgramError& error) {
        return report(chosen, error.exit_code(), error.what());
    } catch (const InputError& error) {
        return report(chosen, exit_invalid, error.what());
    } catch (const std::exception& error) {
        return report(chosen, exit_failure, error.what());
    }
}

} // namespace

int run_command_line(const Command& program, int argc, const char* const* argv) {
    CLI::App app{program.summary, program.name};
    app.set_version_flag("--version", [&] { return version(program.name); });
    declare(app, program);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
        return app.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
        const Chosen chosen = chosen_in(app, program, program.name);
        return report(
            chosen, exit_invalid,
            fmt::format("{}\nTry '{} --help'.", usage_error(chosen, error), chosen.title));
    }
    const Chosen chosen = chosen_in(app, program, program.name);
    restore_program(*chosen.app, *chosen.command, Words(argv, argc));
    return run(chosen);
}

struct OptionParser::Parser {
    CLI::App app;
};

OptionParser::OptionParser(const std::vector<Option>& options)
    : parser_(std::make_unique<Parser>()) {
    parser_->app.set_help_flag();
    declare(parser_->app, Command{.options = options});
}

OptionParser::~OptionParser() = default;

void OptionParser::parse(const std::string& line) try {
    parser_->app.parse(line);
} catch (const CLI::ParseError& error) {
    throw InputError(error.what());
}

std::vector<Option> all_options(std::initializer_list<std::vector<Option>> groups) {
    std::vector<Option> options;
    for (const std::vector<Option>& group : groups)
        options.insert(options.end(), group.begin(), group.end());
    return options;
}

Option cluster_option(std::string& path) {
    return {"--cluster", "FILE",
            "A cluster file, slurm.conf, hwloc XML or a folder of it, JGF or R (default: this "
            "batch job or machine)",
            &path};
}

} // namespace allot::cli
