#include "matcher/text/error.hpp"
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
        if (command == "match" || command == "m")
            match(rest);
        else if (command == "cancel" || command == "c")
            cancel(rest);
        else if (command == "set-status" || command == "t")
            set_status(rest);
        else
            reject(unknown(command, {"match", "cancel", "set-status", "quit"}));
        return true;
    }

    void match(std::string_view rest) {
        const std::string how = lower_case(take_word(rest));
        static const std::vector<std::string_view> ways{"allocate", "allocate_orelse_reserve",
                                                        "allocate_with_satisfiability",
                                                        "satisfiability"};
        if (std::ranges::count(ways, how) == 0)
            reject_match(unknown(how, ways));
        else if (rest.empty())
            reject_match(fmt::format("match {} needs a jobspec file", how));
        else if (how == "satisfiability")
            session_.check_satisfiable(path_.assign(rest));
        else
            session_.allocate(path_.assign(rest), how == "allocate_orelse_reserve");
    }

    void set_status(std::string_view rest) {
        const std::size_t space = rest.find_last_of(white_space);
        const std::string_view path = trim(rest.substr(0, space));
        const std::string status = lower_case(rest.substr(space + 1));
        if (space == std::string_view::npos || (status != "up" && status != "down"))
            reject("set-status needs a path, and then up or down");
        else if (!session_.set_down(path, status == "down"))
            reject("the cluster has nothing at " + quote(path));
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

    /// A program that drives the script waits for an answer to every `match`.
    void reject_match(const std::string& problem) {
        session_.refuse(problem);
        reject(problem);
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
