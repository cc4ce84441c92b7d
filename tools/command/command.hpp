#pragma once

#include "matcher/search/outcome.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

// A command line as plain data. Only command.cpp includes CLI11, which is slow to compile.

namespace allot::cli {

/// A command that runs a program passes on that program's code instead.
enum ExitCode : int {
    exit_ok = 0,
    exit_failure = 1,    ///< anything not named below
    exit_invalid = 2,    ///< a bad command line, file or request
    exit_busy = 3,       ///< would fit later
    exit_impossible = 4, ///< can never fit
    exit_undecided = 5,  ///< the search reached its work limit
    exit_not_found = 6,  ///< no such allocation
    exit_denied = 7,     ///< not the caller's to change
    exit_no_server = 8,  ///< allotd cannot be reached
};

constexpr ExitCode exit_code_of(Verdict verdict) {
    constexpr std::array codes{exit_ok, exit_busy, exit_impossible, exit_undecided, exit_invalid};
    return codes[static_cast<std::size_t>(verdict)];
}

/// Ends a command with a message and a code. A ProgramError ends it with its own code, an
/// InputError with exit_invalid, and any other exception with exit_failure.
class Failure : public std::runtime_error {
public:
    Failure(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
    int code() const { return code_; }

private:
    int code_;
};

/// A program and its arguments: the rest of the line, untouched, with or without "--" before it.
struct Program {
    std::vector<std::string> words;
};

struct Option {
    /// A bool is a flag. A vector is a repeatable option, or all remaining positional arguments.
    using Target = std::variant<bool*, std::string*, std::int64_t*, std::optional<std::string>*,
                                std::optional<std::int64_t>*, std::vector<std::string>*, Program*>;

    std::string names; ///< "-N,--nodes"; with no dash, a positional argument: "JOBSPEC"
    std::string value; ///< what --help calls its value: "FILE"; empty for a flag or a positional
    std::string help;
    Target target; ///< keeps its value if the option is absent
    bool required = false;
    std::vector<std::string> choices; ///< if not empty, the only values accepted
    bool joins_repeats = false;       ///< a text that is given again is added after a comma
};

/// Several groups of options as one list.
std::vector<Option> all_options(std::initializer_list<std::vector<Option>> groups);

struct Command {
    std::string name;
    std::string summary;
    std::vector<Option> options;
    std::vector<std::string> examples; ///< lines for the end of --help
    /// Returns the exit code. It must keep the options' targets alive, as by a shared_ptr.
    std::function<int()> run;
    std::vector<Command> subcommands; ///< if there are any, one must be named, and it runs instead
};

/// All of a main(): parses the line, answers --help and --version, runs the command, and reports
/// an exception on standard error as "allot match: MESSAGE".
int run_command_line(const Command& program, int argc, const char* const* argv);

/// Reads options from lines of text, in which words may be quoted.
class OptionParser {
public:
    explicit OptionParser(const std::vector<Option>& options);
    ~OptionParser();

    /// Throws InputError.
    void parse(const std::string& line);

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
};

/// --cluster FILE, as every command spells it.
Option cluster_option(std::string& path);

} // namespace allot::cli
