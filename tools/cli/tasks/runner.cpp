#include "tools/cli/tasks/runner.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "tools/command/command.hpp"
#include "tools/dispatch/submitting.hpp"

#include <fmt/core.h>
#include <pmix_common.h>

#include <algorithm>
#include <csignal>

namespace allot::cli {
namespace {

/// From SIGTERM to SIGKILL, when the driver has gone.
constexpr double grace_at_end = 5;

/// The grant of a reused process outlasts its calls, so there the limit is each call's.
/// One that cannot be read is left for the server to refuse.
void note_time_limit(wire::Submit& task) try {
    const auto limit =
        std::ranges::find(task.request, PMIX_ALLOC_TIME, &wire::RequestAttribute::key);
    const auto* text =
        limit != task.request.end() ? std::get_if<std::string>(&limit->value) : nullptr;
    if (text == nullptr)
        return;
    task.options.expiry = parse_duration(*text);
    if (task.options.mode == wire::Mode::reused_call) {
        task.options.time_limit = std::exchange(task.options.expiry, 0);
        task.request.erase(limit);
    }
} catch (const InputError&) {
    return;
}

} // namespace

TaskRunner::TaskRunner()
    : channel_(loop_, {[this](RunOrder order) { submit(std::move(order)); },
                       [this](const wire::Message& order) { dispatcher_->send(order); },
                       [this] { end_all(); }}),
      forget_programs_(loop_, [this] { mpi_programs_.clear(); }),
      merges_streams_(dispatch::streams_are_merged()) {}

int TaskRunner::serve(const std::string& server) {
    try {
        dispatcher_.emplace(loop_, server,
                            wire::Uplink::Callbacks{[this](wire::Message& news) { take(news); },
                                                    [this](bool /*was_silent*/) { loop_.stop(); }});
    } catch (const std::runtime_error& error) {
        channel_.send_failed(error.what());
        return exit_no_server;
    }
    channel_.send_ready();
    loop_.run();
    if (is_lost_ || !has_hung_up_ || !captures_.empty())
        channel_.send_failed("the server has stopped");
    return exit_ok;
}

void TaskRunner::submit(RunOrder order) {
    wire::Submit& task = order.task;
    task.name = fmt::format("task-{}", task.task);
    try {
        mpi::choose_launcher(task, task.options.mode == wire::Mode::command
                                       ? family_of(task.programs[0].command.at(0))
                                       : mpi::Family::none);
    } catch (const InputError& error) {
        wire::Message outcome =
            wire::Finished{task.task, {.code = exit_invalid, .error = error.what()}};
        captures_[task.task] = order.captures;
        return take(outcome);
    }
    task.options.merges_streams = merges_streams_ && !order.captures;
    note_time_limit(task);
    captures_[task.task] = order.captures;
    dispatcher_->send(std::move(task));
}

mpi::Family TaskRunner::family_of(const std::string& program) {
    const auto [known, is_new] = mpi_programs_.try_emplace(program);
    if (is_new)
        known->second = mpi::family_of_program(program);
    if (!forget_programs_.is_set())
        forget_programs_.set(std::chrono::milliseconds{100});
    return known->second;
}

void TaskRunner::take(wire::Message& news) {
    // A task that the server's end has stopped gets no outcome of its own.
    const auto conclude = [&](wire::TaskId task, bool is_its_own) {
        if (is_its_own || !is_lost_)
            channel_.send(news);
        captures_.erase(task);
        leave_if_done();
    };
    wire::handle(
        news, [&](wire::Started&) { channel_.send(news); },
        [&](wire::InputWanted&) { channel_.send(news); },
        [&](wire::Output& output) {
            if (output.stream == wire::Stream::result || captures_[output.task])
                channel_.send(news);
            else
                print(output);
            if (output.awaits_resume)
                dispatcher_->send(wire::Resume{output.task, output.rank});
        },
        [&](wire::Withdrawn& withdrawn) { conclude(withdrawn.task, false); },
        [&](wire::Refused& refused) {
            is_lost_ |= refused.status == PMIX_ERR_UNREACH;
            conclude(refused.task, false);
        },
        [&](wire::Finished& finished) { conclude(finished.task, finished.stopped.empty()); },
        [&](wire::ServerLost&) { is_lost_ = true; }, [&](wire::Dismiss&) { loop_.stop(); });
}

void TaskRunner::print(const wire::Output& output) {
    if (const int error = dispatch::print_output(output); error == EPIPE)
        dispatcher_->send(wire::SendSignal{output.task, SIGPIPE, true});
    else if (error != 0)
        dispatcher_->send(wire::StopTask{
            output.task, grace_at_end,
            fmt::format("its output could not be written: {}", std::strerror(error))});
}

void TaskRunner::end_all() {
    has_hung_up_ = true;
    // No waiter may start on what the others are about to release.
    for (const auto& [task, captures] : captures_)
        dispatcher_->send(wire::Withdraw{task});
    for (const auto& [task, captures] : captures_)
        dispatcher_->send(wire::StopTask{task, grace_at_end, "the executor was terminated"});
    leave_if_done();
}

void TaskRunner::leave_if_done() {
    if (has_hung_up_ && captures_.empty())
        dispatcher_->send(wire::Leave{});
}

} // namespace allot::cli
