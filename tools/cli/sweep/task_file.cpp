#include "tools/cli/sweep/task_file.hpp"

#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace allot::cli {
namespace {

/// Linux takes no longer argument, and the shell gets the command as one.
constexpr std::size_t longest_line = 128 * 1024 - 1;

/// Spacing among the options does not make it another task.
journal::TaskKey key_of(const TaskLine& line) {
    return line.options.empty()
               ? journal::TaskKey::of(line.command)
               : journal::TaskKey::of(fmt::format(
                     "{} -- {}", joined(process::split_words(line.options), " "), line.command));
}

} // namespace

TaskFile::TaskFile(const std::string& path)
    : path_(path == "-" ? "standard input" : path),
      name_(path == "-" ? "stdin" : std::filesystem::path{path}.filename().string()),
      text_(read_file(path == "-" ? "/dev/stdin" : path)) {
    entries_.reserve(std::ranges::count(text_, '\n') + 1);
    std::uint32_t number = 0;
    for (std::string_view rest = text_; !rest.empty();) {
        const std::string_view text = trim(without_byte_order_mark(take_line(rest)));
        if (++number; text.empty() || text.starts_with('#'))
            continue;
        if (text.size() > longest_line)
            throw error_in(number, fmt::format("it is longer than {} bytes", longest_line));
        if (text.find('\0') != std::string_view::npos)
            throw error_in(number, "it has a zero byte; is the file UTF-16, or no text at all?");
        if (text.ends_with('\\') && (text.size() - text.find_last_not_of('\\')) % 2 == 0)
            throw error_in(number, "it ends with a backslash, but a task has only one line");
        entries_.push_back({static_cast<std::uint32_t>(text.data() - text_.data()),
                            static_cast<std::uint32_t>(text.size()), number,
                            key_of(split(text, number))});
    }
    number_repeats();
}

TaskLine TaskFile::split(std::string_view text, std::int64_t number) const {
    if (!text.starts_with('-'))
        return {number, "", text};
    for (std::string_view rest = text; !rest.empty();)
        if (const std::string_view word = take_word(rest); word == "--" && !rest.empty())
            return {number, trim({text.data(), word.data()}), rest};
    throw error_in(number, "options must be followed by -- and a command");
}

void TaskFile::number_repeats() {
    std::vector<std::pair<std::array<std::uint64_t, 2>, std::uint32_t>> order;
    order.reserve(entries_.size());
    for (const Entry& entry : entries_)
        order.emplace_back(entry.key.digest, order.size());
    std::ranges::sort(order);
    for (std::size_t at = 1; at < order.size(); ++at)
        if (order[at].first == order[at - 1].first)
            entries_[order[at].second].key.repeat = entries_[order[at - 1].second].key.repeat + 1;
}

TaskLine TaskFile::operator[](std::size_t index) const {
    const Entry& entry = entries_[index];
    TaskLine line = split(std::string_view{text_}.substr(entry.offset, entry.length), entry.number);
    line.key = entry.key;
    return line;
}

InputError TaskFile::error_in(std::int64_t line, std::string_view problem) const {
    return InputError(fmt::format("{}, line {}: {}", printable(path_), line, problem));
}

} // namespace allot::cli
