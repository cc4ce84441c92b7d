#include "tools/cli/sweep/sweep_run.hpp"

#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/dispatch/submitting.hpp"
#include "tools/journal/record.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <unordered_set>

namespace allot::cli {
namespace {

/// Enough for backfill and for growth to plan with, and few enough to cost the server little.
constexpr std::int64_t most_waiting = 1000;
constexpr std::size_t most_failures_named = 20;
constexpr double sweep_grace_at_end = 10;

} // namespace

SweepRun::SweepRun(const TaskFile& file, const TaskOptions& defaults, SweepSettings settings)
    : file_(file), settings_(std::move(settings)),
      signals_(
          loop_, {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE},
          [this](const signalfd_siginfo& signal) { stop(static_cast<int>(signal.ssi_signo)); }),
      maker_(loop_, file, defaults), counts_{std::ssize(file)} {}

bool SweepRun::prepare() {
    // A journal is made or emptied only once all lines are known to be good.
    if (!settings_.is_fresh && std::filesystem::exists(settings_.journal))
        open_journal();
    for (std::uint32_t index = 0; index < file_.size(); ++index) {
        const TaskLine line = file_[index];
        if (journal_ && journal_->has_succeeded(line.key))
            continue;
        maker_.needs_of(line);
        to_do_.push_back(index);
    }
    counts_.done_before = counts_.all - std::ssize(to_do_);
    progress_.emplace(loop_, counts_);
    return !to_do_.empty();
}

void SweepRun::open_journal() {
    if (!journal_ && !settings_.journal.empty())
        journal_.emplace(settings_.journal, settings_.is_fresh);
}

void SweepRun::connect(const std::string& server) {
    dispatcher_.emplace(loop_, server,
                        wire::Uplink::Callbacks{[this](wire::Message& news) { take(news); },
                                                [this](bool /*was_silent*/) {
                                                    is_server_lost_ = true;
                                                    loop_.stop();
                                                }});
}

void SweepRun::run() {
    // While the link lasts, a server of this process's own waits for its tasks.
    const std::shared_ptr<void> hang_up{nullptr, [this](void*) { dispatcher_.reset(); }};
    check_with_server();
    if (signal_ != 0 || is_server_lost_)
        return;
    open_journal();
    if (journal_)
        dispatcher_->send(wire::WatchCapacity{});
    is_running_ = true;
    submit_more();
    if (!open_.empty())
        loop_.run();
}

void SweepRun::check_with_server() {
    std::unordered_set<std::size_t> asked;
    std::optional<std::string_view> last_options;
    for (std::size_t at = 0; at < to_do_.size() && signal_ == 0 && !is_server_lost_; ++at) {
        const TaskLine line = file_[to_do_[at]];
        if (std::exchange(last_options, line.options) != line.options)
            if (const wire::Explain question{maker_.needs_of(line).request};
                asked.insert(std::hash<std::string>{}(wire::encode(question))).second) {
                dispatcher_->send(question);
                unexplained_.push_back(line.number);
            }
        if (std::ssize(unexplained_) == most_waiting ||
            (at + 1 == to_do_.size() && !unexplained_.empty()))
            loop_.run();
    }
}

void SweepRun::submit_more() {
    while (signal_ == 0 && !is_server_lost_ && next_ < to_do_.size() && too_long_ > 0 &&
           std::ssize(open_) - counts_.running < most_waiting) {
        const TaskLine line = file_[to_do_[next_++]];
        if (maker_.needs_of(line).time_limit >= too_long_)
            continue;
        try {
            OpenTask task{
                line,
                maker_.task_for(line),
                {settings_.retries, std::max(settings_.retries, Attempts::after_interruption)}};
            task.order.task = next_;
            task.order.options.merges_streams =
                !settings_.output.empty() || dispatch::streams_are_merged();
            submit(open_.emplace(next_, std::move(task)).first->second);
        } catch (const InputError& error) {
            note_failure(line, error.what(), false);
        }
    }
    if (is_running_ && open_.empty())
        loop_.stop();
}

void SweepRun::submit(OpenTask& task) {
    process::set_variable(task.order.programs.front().variables, "ALLOT_ATTEMPT",
                          std::to_string(task.order.attempt));
    dispatcher_->send(task.order);
}

void SweepRun::take(wire::Message& news) {
    wire::handle(
        news,
        [&](wire::Explanation& answer) {
            const auto said = parse_ordered_json(answer.json.empty() ? "{}" : answer.json);
            if (said.value("verdict", "") == "invalid")
                throw file_.error_in(unexplained_.front(),
                                     without_controls(worded_with_flags(
                                         reason_from_parts(said.value("refusal", OrderedJson())))));
            unexplained_.pop_front();
            if (unexplained_.empty())
                loop_.stop();
        },
        [&](wire::Started& started) { note_start(open_.at(started.task)); },
        [&](wire::Output& output) { take_output(open_.at(output.task), output); },
        [&](wire::Withdrawn& withdrawn) { open_.erase(withdrawn.task); },
        [&](wire::Refused& refused) { take_refusal(refused); },
        [&](wire::Finished& outcome) { take_outcome(outcome); },
        [&](wire::Capacity& capacity) { journal_->add(capacity); },
        [&](wire::ServerLost&) { is_server_lost_ = true; }, [&](wire::Dismiss&) { loop_.stop(); });
    // A quarter at a time, so that the dispatcher is not woken for each task.
    if (is_running_ && 4 * (std::ssize(open_) - counts_.running) <= 3 * most_waiting)
        submit_more();
}

std::string SweepRun::output_of(const TaskLine& line) const {
    return boost::replace_all_copy(settings_.output, "{n}", std::to_string(line.number));
}

void SweepRun::note_start(OpenTask& task) {
    task.has_started = true;
    ++counts_.running;
    if (!settings_.output.empty())
        task.file.emplace(output_of(task.line));
}

void SweepRun::take_output(OpenTask& task, const wire::Output& output) {
    if (task.file)
        task.file->write(output.data);
    else
        task.streams.at(static_cast<std::size_t>(output.stream)).add(output.data);
    if (output.awaits_resume)
        dispatcher_->send(wire::Resume{output.task, output.rank});
}

/// Returns the file that has it. Only the last attempt's standard output is printed, since that may
/// be the result.
std::string SweepRun::put_output_away(OpenTask& task, bool is_last_attempt) {
    if (std::optional<OutputFile> file = std::exchange(task.file, std::nullopt)) {
        file->close();
        return file->path_to_sync();
    }
    const auto [output, error] = std::exchange(task.streams, {});
    if (!output.is_empty() || !error.is_empty())
        progress_->erase_bar();
    if (is_last_attempt)
        output.print(wire::Stream::output);
    error.print(wire::Stream::error);
    return output.is_empty() ? "" : "/proc/self/fd/1";
}

void SweepRun::take_refusal(const wire::Refused& refused) {
    const auto task = open_.extract(refused.task);
    is_server_lost_ |= refused.status == PMIX_ERR_UNREACH;
    if (refused.cause == "too-late")
        too_long_ = std::min(too_long_, task.mapped().order.options.expiry);
    if (refused.cause == "too-late" || is_server_lost_)
        return;
    if (journal_)
        journal_->add(task.mapped().line.key, refused.record, "");
    note_failure(task.mapped().line, "refused: " + worded_with_flags(refused.reason), false);
}

void SweepRun::take_outcome(const wire::Finished& outcome) {
    OpenTask& task = open_.at(outcome.task);
    const bool has_started = std::exchange(task.has_started, false);
    counts_.running -= has_started ? 1 : 0;
    const bool is_cut_short = (signal_ != 0 || is_server_lost_) && outcome.exit_code() != 0;
    const bool runs_again = !is_cut_short && task.attempts.is_to_run_again(task.order, outcome);
    std::string output = put_output_away(task, !runs_again && !is_cut_short);
    if (journal_)
        journal_->add(task.line.key, outcome.record, std::move(output));
    if (runs_again)
        return submit(task);
    if (outcome.exit_code() == 0)
        ++counts_.succeeded;
    else if (!is_cut_short)
        note_failure(task.line, journal::account_of(outcome.record), has_started);
    open_.erase(outcome.task);
}

void SweepRun::note_failure(const TaskLine& line, const std::string& account, bool has_output) {
    ++counts_.failed;
    if (failures_.size() < most_failures_named)
        failures_.push_back(fmt::format(
            "line {}: {}: {}{}", line.number, printable(line.command), without_controls(account),
            has_output && !settings_.output.empty() ? "; see " + without_controls(output_of(line))
                                                    : ""));
}

/// A batch system's warnings reach the tasks through their workers.
void SweepRun::stop(int signal) {
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGPIPE || events::is_ignored(signal))
        return;
    const double grace = std::exchange(signal_, signal) == 0 ? sweep_grace_at_end : 0;
    if (open_.empty())
        loop_.stop();
    // No waiter may start on what the others are about to release.
    for (const bool running : {false, true})
        for (const auto& [id, task] : open_)
            if (task.has_started == running)
                dispatcher_->send(wire::StopTask{id, grace, "the sweep was stopped"});
}

int SweepRun::finish() {
    if (journal_)
        journal_->close();
    progress_->finish(failures_, settings_.journal);
    if (is_server_lost_ && counts_.left() > 0 && signal_ == 0)
        throw Failure(exit_no_server, "the server has stopped");
    // SIGTERM is how a batch system says that time is up.
    if (signal_ != 0 && signal_ != SIGTERM)
        return 128 + signal_;
    return counts_.left() > 0 ? exit_busy : counts_.failed > 0 ? exit_failure : exit_ok;
}

} // namespace allot::cli
