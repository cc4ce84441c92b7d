#include "tools/cli/exec/foreground.hpp"

#include "matcher/text/words.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/dispatch/submitting.hpp"

#include <fmt/core.h>

#include <cstring>

namespace allot::cli {
namespace {

/// A shorter wait, or a reason that changes again sooner, is not worth a line.
constexpr std::chrono::milliseconds report_delay{250};

void say(const std::string& line) {
    std::fprintf(stderr, "%s\n", without_controls(line).c_str());
}

bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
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
    has_task_ = true;
    loop_.run();
    has_task_ = has_started_ = false;
    const auto* finished = std::get_if<wire::Finished>(&last_);
    return finished != nullptr ? std::optional(*finished) : std::nullopt;
}

void ForegroundTask::wait() {
    if (last_signal_ == 0)
        loop_.run();
    if (last_signal_ != 0)
        throw Failure(128 + last_signal_, "cancelled");
}

void ForegroundTask::wake() {
    if (!has_task_)
        loop_.stop();
}

void ForegroundTask::take(wire::Message& message) {
    const auto end = [&] {
        last_ = std::move(message);
        loop_.stop();
    };
    wire::handle(
        message,
        [&](wire::Waiting& waiting) {
            why_waiting_ = std::move(waiting.text);
            if (!notice_.is_set())
                notice_.set(report_delay);
        },
        [&](wire::Started&) {
            has_started_ = true;
            notice_.cancel();
            if (on_start)
                on_start();
            if (last_signal_ != 0)
                dispatcher_.send(wire::SendSignal{0, last_signal_});
        },
        [&](wire::Output& output) { print(output); }, [&](wire::InputWanted&) { input_.want(); },
        [&](wire::ServerLost&) { is_server_lost_ = true; }, [&](wire::Dismiss&) { loop_.stop(); },
        [&](wire::Withdrawn&) { end(); }, [&](wire::Refused&) { end(); },
        [&](wire::Finished&) { end(); });
}

void ForegroundTask::pass_on(const signalfd_siginfo& signal) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGPIPE || number == SIGTTIN || is_ignored(number))
        return;
    const bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    if (!is_warning)
        last_signal_ = number;
    if (has_started_)
        dispatcher_.send(wire::SendSignal{0, number, signal.ssi_code == SI_KERNEL});
    else if (!is_warning && !has_task_)
        wake();
    else if (!is_warning)
        dispatcher_.send(wire::Withdraw{});
}

void ForegroundTask::print(const wire::Output& output) {
    const int error = dispatch::print_output(output);
    if (error == EPIPE)
        dispatcher_.send(wire::SendSignal{0, SIGPIPE, true});
    if (error != 0 && write_error_ == 0)
        write_error_ = error;
    if (output.awaits_resume)
        dispatcher_.send(wire::Resume{0, output.rank});
}

int ForegroundTask::conclude() {
    if (const auto* refused = std::get_if<wire::Refused>(&last_))
        throw refusal_of(refused->status, refused->history, refused->is_undecided);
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
