#include "tools/batch/subprocess.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace allot::batch {

Subprocess::Subprocess(const Words& command, const Words& environment, const Interrupt* interrupt,
                       std::optional<int> input)
    : interrupt_(interrupt) {
    auto [ours, theirs] = process::socket_pair();
    process::Pipe output = process::make_pipe();
    pid_ = process::start(
        {.command = command,
         .environment = environment,
         .streams = {input.value_or(theirs.get()), output.writing.get(), output.writing.get()},
         .own_session = true,
         .only_streams = true,
         .parent_death_signal = SIGTERM});
    input_ = std::move(ours);
    output_ = std::move(output.reading);
}

Subprocess::~Subprocess() {
    if (pid_ != 0) {
        kill(-pid_, SIGKILL);
        process::wait_for(pid_);
    }
}

std::optional<std::string> Subprocess::read_line(Timeout timeout) {
    while (output_.is_open() && unread_.find('\n') == std::string::npos) {
        if (!wait_for_any(std::array{output_.get()}, timeout, interrupt_))
            return std::nullopt;
        std::array<char, 4096> buffer{};
        const ssize_t size = read(output_.get(), buffer.data(), buffer.size());
        if (size > 0)
            unread_.append(buffer.data(), size);
        else
            output_ = process::Descriptor();
    }
    if (unread_.empty())
        return std::nullopt;
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return line;
}

void Subprocess::write(std::string_view text) const {
    send(input_.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

void Subprocess::finish(int signal, std::chrono::milliseconds patience) {
    interrupt_ = nullptr;
    input_ = process::Descriptor();
    if (pid_ != 0)
        kill(pid_, signal);
    while (read_line(patience)) {
    }
}

int Subprocess::exit_code() {
    return process::wait_for(std::exchange(pid_, 0));
}

CommandError::CommandError(const std::string& program, const std::string& last_words)
    : std::runtime_error(
          without_controls(last_words.starts_with(program)
                               ? last_words
                               : fmt::format("{} failed{}{}", program,
                                             last_words.empty() ? "" : ": ", last_words))) {}

std::string last_words_of(const std::string& program, const Words& lines) {
    constexpr std::size_t most = 6;
    std::vector<std::string_view> words;
    for (std::string_view line : lines) {
        for (const std::string& prefix : {program + ": ", std::string("error: ")})
            line.remove_prefix(line.starts_with(prefix) ? prefix.size() : 0);
        if (!trim(line).empty())
            words.push_back(line);
    }
    return joined(std::span(words).last(std::min(most, words.size())), "; ");
}

std::string run(const Words& command, const Words& environment, const Interrupt* interrupt) {
    Subprocess child(command, environment, interrupt);
    Words lines;
    while (std::optional<std::string> line = child.read_line())
        lines.push_back(std::move(*line));
    if (child.exit_code() != 0)
        throw CommandError(command.front(), last_words_of(command.front(), lines));
    lines.emplace_back();
    return joined(lines, "\n");
}

} // namespace allot::batch
