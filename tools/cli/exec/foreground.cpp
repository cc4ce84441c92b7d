#include "tools/cli/exec/foreground.hpp"

#include "matcher/text/words.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/waiting_text.hpp"
#include "tools/dispatch/submitting.hpp"

#include <fmt/core.h>

#include <cstring>

namespace allot::cli {
namespace {

constexpr double grace_after_failure = 10;

void say(const std::string& line) {
    std::fprintf(stderr, "%s\n", without_controls(line).c_str());
}

/// Of several outcomes, the one that explains the others.
int gravity_of(const wire::Finished& outcome) {
    return outcome.is_lost ? 3 : outcome.exit_code() == 0 ? 0 : outcome.stopped.empty() ? 2 : 1;
}

} // namespace

ForegroundTask::ForegroundTask(const std::string& server)
    : signals_(loop_, {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGPIPE, SIGTTIN},
               [this](const signalfd_siginfo& signal) { pass_on(signal); }),
      input_(loop_,
             [this](std::string data, bool is_tentative) {
                 dispatcher_.send(wire::Input{0, 0, std::move(data), is_tentative});
             }),
      dispatcher_(loop_, server,
                  {[this](wire::Message& message) { take(message); },
                   [this](bool /*was_silent*/) { loop_.stop(); }}),
      notice_(loop_, [this] { say(why_waiting_); }) {}

std::optional<wire::Finished> ForegroundTask::run_to_end(wire::Submit task) {
    task.options.input_for = wire::InputFor::first_rank;
    task.options.merges_streams = dispatch::streams_are_merged();
    dispatcher_.send(std::move(task));
    last_ = wire::ServerLost{};
    open_ = {0};
    loop_.run();
    if (!open_.empty())
        last_ = wire::ServerLost{};
    open_ = started_ = {};
    const auto* finished = std::get_if<wire::Finished>(&last_);
    return finished != nullptr ? std::optional(*finished) : std::nullopt;
}

wire::TaskId ForegroundTask::add_ranks(wire::Submit task) {
    task.task = ++last_added_;
    task.options.merges_streams = dispatch::streams_are_merged();
    open_.insert(task.task);
    dispatcher_.send(std::move(task));
    return last_added_;
}

void ForegroundTask::wait() {
    if (last_signal_ == 0)
        loop_.run();
    if (last_signal_ != 0)
        throw Failure(128 + last_signal_, "cancelled");
}

void ForegroundTask::wake() {
    if (open_.empty())
        loop_.stop();
}

void ForegroundTask::take(wire::Message& message) {
    if (on_message)
        on_message(message);
    wire::handle(
        message,
        [&](wire::Waiting& waiting) {
            why_waiting_ = std::move(waiting.text);
            if (!notice_.is_set())
                notice_.set(client::report_delay);
        },
        [&](wire::Started& started) { note_start(started.task); },
        [&](wire::Output& output) { print(output); }, [&](wire::InputWanted&) { input_.want(); },
        [&](wire::ServerLost&) { is_server_lost_ = true; }, [&](wire::Dismiss&) { loop_.stop(); },
        [&](wire::Withdrawn& end) { note_end(end.task, message); },
        [&](wire::Refused& end) { note_end(end.task, message); },
        [&](wire::Finished& end) { note_end(end.task, message); });
}

void ForegroundTask::note_start(wire::TaskId task) {
    started_.insert(task);
    notice_.cancel();
    if (last_signal_ != 0)
        dispatcher_.send(wire::SendSignal{task, last_signal_});
}

void ForegroundTask::note_end(wire::TaskId task, wire::Message& message) {
    open_.erase(task);
    const auto* outcome = std::get_if<wire::Finished>(&message);
    const auto* earlier = std::get_if<wire::Finished>(&last_);
    if (started_.erase(task) > 0 || task == 0) {
        if (outcome != nullptr && outcome->exit_code() != 0)
            for (const wire::TaskId other : open_)
                dispatcher_.send(wire::StopTask{other, grace_after_failure});
        if (outcome == nullptr || earlier == nullptr || gravity_of(*outcome) > gravity_of(*earlier))
            last_ = std::move(message);
    }
    if (open_.empty())
        loop_.stop();
}

void ForegroundTask::send_to_all(int signal, bool to_group) {
    for (const wire::TaskId task : started_)
        dispatcher_.send(wire::SendSignal{task, signal, to_group});
}

void ForegroundTask::pass_on(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGPIPE || number == SIGTTIN || events::is_ignored(number))
        return;
    const bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    if (!is_warning)
        last_signal_ = number;
    if (!started_.empty())
        send_to_all(number, signal.ssi_code == SI_KERNEL);
    else if (!is_warning && open_.empty())
        wake();
    else if (!is_warning)
        dispatcher_.send(wire::Withdraw{});
}

void ForegroundTask::print(const wire::Output& output) {
    const int error = output.stream == wire::Stream::result ? 0 : dispatch::print_output(output);
    if (error == EPIPE)
        send_to_all(SIGPIPE, true);
    if (error != 0 && write_error_ == 0)
        write_error_ = error;
    if (output.awaits_resume)
        dispatcher_.send(wire::Resume{output.task, output.rank});
}

int ForegroundTask::conclude() {
    if (const auto* refused = std::get_if<wire::Refused>(&last_))
        throw refusal_of(refused->status, refused->reason, refused->cause);
    const auto* finished = std::get_if<wire::Finished>(&last_);
    if (finished == nullptr && last_signal_ != 0 && !is_server_lost_)
        throw Failure(128 + last_signal_, "cancelled");
    if (finished == nullptr)
        throw Failure(exit_no_server, "the server has stopped");
    if (!finished->exit.error.empty())
        throw Failure(finished->exit.code, finished->exit.error);
    if (!finished->stopped.empty())
        throw Failure(finished->exit_code(),
                      without_controls(fmt::format("stopped, because {}", finished->stopped)));
    if (finished->exit.code == 0 && write_error_ != 0 && write_error_ != EPIPE)
        throw Failure(exit_failure,
                      fmt::format("cannot write the output: {}", std::strerror(write_error_)));
    return finished->exit.code;
}

} // namespace allot::cli
