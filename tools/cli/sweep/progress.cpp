#include "tools/cli/sweep/progress.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;

constexpr process::Backoff between_bars{250ms, 250ms};
constexpr process::Backoff between_lines{10s, 15min};
constexpr std::int64_t bar_width = 24;
/// The estimate rests on the latest work, since a job may grow: on at least so much of it.
constexpr auto shortest_sample = 30s;
constexpr std::int64_t fewest_sampled = 100;

std::size_t terminal_width() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

SweepProgress::SweepProgress(events::Loop& loop, const SweepCounts& counts)
    : counts_(counts), is_terminal_(isatty(STDERR_FILENO) != 0),
      pauses_(is_terminal_ ? between_bars : between_lines),
      due_(loop, [this] { show(); }), samples_{{began_, counts.left()}} {
    due_.set(pauses_.next());
}

std::string SweepProgress::text() {
    const Clock::time_point now = Clock::now();
    const std::int64_t left = counts_.left();
    if (left != samples_.back().second)
        samples_.emplace_back(now, left);
    while (samples_.size() > 1 && now - samples_[1].first > shortest_sample &&
           samples_[1].second - left > std::max(fewest_sampled, 4 * counts_.running))
        samples_.pop_front();
    std::string text =
        fmt::format("{} of {} done, {} running", counts_.all - left, counts_.all, counts_.running);
    if (counts_.failed > 0)
        text += fmt::format(", {} failed", counts_.failed);
    if (const auto [then, left_then] = samples_.front(); left_then > left)
        text +=
            fmt::format(", about {} to go", format_duration(events::Seconds{now - then}.count() *
                                                            static_cast<double>(left) /
                                                            static_cast<double>(left_then - left)));
    return text;
}

void SweepProgress::show() {
    if (is_terminal_) {
        const std::int64_t full =
            bar_width - (counts_.left() * bar_width + counts_.all - 1) / counts_.all;
        const std::string line =
            fmt::format("[{:<{}}] {}", std::string(full, '#'), bar_width, text());
        fmt::print(stderr, "\r{}\x1b[K", line.substr(0, terminal_width() - 1));
        shows_bar_ = true;
    } else {
        fmt::print(stderr, "allot sweep: {}\n", text());
    }
    due_.set(pauses_.next());
}

void SweepProgress::erase_bar() {
    if (std::exchange(shows_bar_, false))
        fmt::print(stderr, "\r\x1b[K");
}

void SweepProgress::finish(const std::vector<std::string>& failures, const std::string& journal) {
    due_.cancel();
    erase_bar();
    std::string sum = fmt::format("{} of {} succeeded", counts_.done_before + counts_.succeeded,
                                  counted(counts_.all, "task"));
    if (counts_.done_before > 0)
        sum += fmt::format(" ({} in earlier runs)", counts_.done_before);
    if (counts_.failed > 0)
        sum += fmt::format(", {} failed", counts_.failed);
    if (counts_.left() > 0)
        sum +=
            fmt::format(", {} left{}", counts_.left(), journal.empty() ? "" : " for the next run");
    fmt::print(stderr, "allot sweep: {}, after {}\n", sum,
               format_duration(events::Seconds{Clock::now() - began_}.count()));
    for (const std::string& failure : failures)
        fmt::print(stderr, "  {}\n", failure);
    if (const std::int64_t more = counts_.failed - std::ssize(failures); more > 0)
        fmt::print(stderr, "  and {} more{}\n", more,
                   journal.empty() ? "" : "; see `allot history --journal " + journal + '`');
}

} // namespace allot::cli
