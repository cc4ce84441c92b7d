#include "matcher/read/r_version_1.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/match/session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

// The commands of `allot match`, spelled as for Fluxion's resource-query.

namespace allot::cli {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{64} << 10;

/// The path may have spaces. With only one word, that is the path.
std::pair<std::string_view, std::string_view> path_and_word(std::string_view text) {
    const std::size_t space = text.find_last_of(white_space);
    return {trim(text.substr(0, space)),
            space == std::string_view::npos ? "" : text.substr(space + 1)};
}

std::vector<std::string> hosts_in_r(const Value& root) {
    std::vector<std::string> hosts;
    for (const RankedHost& ranked : hosts_of_r(root.at("execution")))
        hosts.push_back(ranked.host.full_name());
    return hosts;
}

/// It is a part of a graph, and need not be a tree.
std::vector<std::string> hosts_in_jgf(const Value& root) {
    std::vector<std::string> hosts;
    for (const Value vertex : root.at("graph").at("nodes").items())
        if (const Value metadata = vertex.at("metadata");
            is_host_type(metadata.at("type").text())) {
            const std::string_view path = metadata.at("paths").at("containment").text();
            hosts.emplace_back(path.substr(path.rfind('/') + 1));
        }
    return hosts;
}

class Script {
public:
    explicit Script(MatchSession& session) : session_(session) {}

    int run() {
        while (const std::optional<std::string_view> line = next_line())
            if (!run_line(trim(without_byte_order_mark(*line))))
                break;
        session_.flush();
        return all_understood_ ? exit_ok : exit_invalid;
    }

private:
    /// Returns false at the script's end.
    bool run_line(std::string_view rest) {
        if (rest.empty() || rest.starts_with('#'))
            return true;
        const std::string command = lower_case(take_word(rest));
        if (command == "quit" || command == "q")
            return false;
        try {
            run_command(command, rest);
        } catch (const InputError& error) {
            reject(error.what());
        }
        return true;
    }

    void run_command(const std::string& command, std::string_view rest) {
        struct Entry {
            std::string_view name, alias;
            void (Script::*run)(std::string_view);
            bool answers = false;
        };
        static constexpr auto commands = std::to_array<Entry>({
            {"match", "m", &Script::match, true},
            {"multi-match", "multi-match", &Script::multi_match, true},
            {"cancel", "c", &Script::cancel},
            {"partial-cancel", "pc", &Script::partial_cancel},
            {"set-status", "t", &Script::set_status},
            {"set-property", "p", &Script::set_property},
            {"get-property", "g", &Script::get_property, true},
            {"find", "f", &Script::find, true},
        });
        const auto* entry = std::ranges::find_if(commands, [&](const Entry& one) {
            return command == one.name || command == one.alias;
        });
        if (entry == commands.end()) {
            std::vector<std::string_view> names;
            std::ranges::transform(commands, std::back_inserter(names), &Entry::name);
            names.emplace_back("quit");
            throw InputError(unknown(command, names));
        }
        try {
            (this->*entry->run)(rest);
        } catch (const InputError& error) {
            // A program that drives the script waits for an answer.
            if (entry->answers)
                session_.refuse(error.what());
            throw;
        }
    }

    static std::string way_to_match(std::string_view& rest) {
        std::string how = lower_case(take_word(rest));
        static const std::vector<std::string_view> ways{"allocate", "allocate_orelse_reserve",
                                                        "allocate_with_satisfiability",
                                                        "satisfiability"};
        if (std::ranges::count(ways, how) == 0)
            throw InputError(unknown(how, ways));
        if (rest.empty())
            throw InputError(fmt::format("match {} needs a jobspec file", how));
        return how;
    }

    void match_file(const std::string& how, std::string_view path) {
        if (how == "satisfiability")
            session_.check_satisfiable(path_.assign(path));
        else
            session_.allocate(path_.assign(path), how == "allocate_orelse_reserve");
    }

    void match(std::string_view rest) {
        const std::string how = way_to_match(rest);
        match_file(how, rest);
    }

    void multi_match(std::string_view rest) {
        for (const std::string how = way_to_match(rest); !rest.empty();)
            match_file(how, take_word(rest));
    }

    void set_status(std::string_view rest) {
        const auto [path, word] = path_and_word(rest);
        const std::string status = lower_case(word);
        if (status != "up" && status != "down")
            throw InputError("set-status needs a path, and then up or down");
        session_.set_down(path, status == "down");
    }

    void set_property(std::string_view rest) {
        const auto [path, property] = path_and_word(rest);
        if (property.empty())
            throw InputError("set-property needs a path, and then NAME=VALUE");
        session_.set_property(path, std::string{property});
    }

    void get_property(std::string_view rest) { session_.list_properties(rest); }

    void find(std::string_view rest) { session_.find(parse_constraint(rest)); }

    void partial_cancel(std::string_view rest) {
        const std::optional<std::int64_t> id = to_integer(take_word(rest));
        const std::string format = lower_case(take_word(rest));
        if (!id || (format != "rv1exec" && format != "jgf") || rest.empty())
            throw InputError("partial-cancel needs an id, rv1exec or jgf, and a file");
        // Fluxion's `stats` asks about its own traversal.
        const auto [file, last] = path_and_word(rest);
        const std::string path{last == "stats" ? file : rest};
        const Document document{read_file(path), path};
        session_.cancel_on(*id, format == "jgf" ? hosts_in_jgf(document.root())
                                                : hosts_in_r(document.root()));
    }

    void cancel(std::string_view rest) {
        const std::optional<std::int64_t> id = to_integer(rest);
        if (!id)
            reject(fmt::format("cancel needs one id, not {}", quote(rest)));
        else if (!session_.cancel(*id))
            warn(fmt::format("warning: id {} holds nothing", *id));
    }

    static std::string unknown(std::string_view word, const std::vector<std::string_view>& known) {
        std::string list;
        for (const std::string_view name : known)
            list += fmt::format("{}{}", list.empty() ? "" : ", ", name);
        return fmt::format("{} is not one of {}{}", quote(word), list, suggestion(word, known));
    }

    void reject(const std::string& problem) {
        all_understood_ = false;
        warn(problem);
    }

    void warn(const std::string& problem) {
        session_.flush();
        fmt::print(stderr, "allot match: line {}: {}\n", line_number_, problem);
    }

    /// Valid until the next call. Streams cannot tell when they are about to wait, and that is
    /// when answers must go out.
    std::optional<std::string_view> next_line() {
        std::size_t end = input_.find('\n', next_);
        while (end == std::string::npos && read_more())
            end = input_.find('\n');
        if (next_ >= input_.size())
            return std::nullopt;
        const std::string_view line = std::string_view(input_).substr(next_, end - next_);
        next_ = std::min(next_ + line.size() + 1, input_.size());
        ++line_number_;
        if (line.find('\0') != std::string_view::npos) {
            session_.flush();
            throw InputError(
                fmt::format("line {} has a zero byte; save the script as UTF-8", line_number_));
        }
        return line;
    }

    /// Returns false at the end of the input.
    bool read_more() {
        session_.flush();
        input_.erase(0, std::exchange(next_, 0));
        if (input_.size() > max_line_bytes)
            throw InputError(
                fmt::format("line {} is longer than {} bytes", line_number_ + 1, max_line_bytes));
        std::array<char, max_line_bytes> block;
        const ssize_t length = read(STDIN_FILENO, block.data(), block.size());
        if (length < 0)
            throw std::system_error(errno, std::generic_category(), "standard input");
        input_.append(block.data(), length);
        return length > 0;
    }

    MatchSession& session_;
    std::string input_;
    std::size_t next_ = 0; ///< where in `input_` the next line starts
    std::size_t line_number_ = 0;
    std::string path_;
    bool all_understood_ = true;
};

} // namespace

int run_match_script(MatchSession& session) {
    return Script(session).run();
}

} // namespace allot::cli
