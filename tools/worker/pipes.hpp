#pragma once

#include "tools/events/loop.hpp"
#include "tools/process/backoff.hpp"

#include <optional>
#include <string>

// A worker's ends of a rank's streams. Neither ever blocks. They are pipes on every node, since a
// program that opens /dev/stdout would truncate a file, and cannot open a socket.

namespace allot::worker {

class OutputPipe {
public:
    OutputPipe(events::Loop& loop, std::function<void(std::string)> on_data);

    /// The rank's end. Close it once the rank has its copy.
    process::Descriptor take_far_end() { return std::move(pipe_.writing); }
    void pause(bool is_paused) { watch_.enable(!is_paused && !has_ended_); }
    /// Passes on what the pipe holds now, even if it is paused.
    void drain();

private:
    std::size_t read_once();

    std::function<void(std::string)> on_data_;
    process::Pipe pipe_ = process::make_pipe();
    events::Watch watch_;
    bool has_ended_ = false;
};

class InputPipe {
public:
    /// `on_empty` asks for more, unless the last piece has been given or the rank has closed its
    /// end.
    InputPipe(events::Loop& loop, std::function<void()> on_empty);

    process::Descriptor take_far_end() { return std::move(pipe_.reading); }

    enum class Then : std::uint8_t { ask, ask_once_read, wait, close };
    void write(std::string_view data, Then then);
    /// Asks for more now, if that is due because the rank has read.
    void check_for_reading();

private:
    void flush();

    std::function<void()> on_empty_;
    process::Pipe pipe_ = process::make_pipe();
    std::optional<events::Watch> writable_;
    events::Alarm look_;
    process::Backoff pauses_{std::chrono::milliseconds{1}, std::chrono::milliseconds{250}};
    std::string data_;
    std::size_t written_ = 0;
    Then then_ = Then::wait;
};

} // namespace allot::worker
