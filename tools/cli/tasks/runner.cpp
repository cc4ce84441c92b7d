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
      families_(loop_), merges_streams_(dispatch::streams_are_merged()) {}

int TaskRunner::serve(const std::string& server, const std::string& journal) {
    try {
        dispatcher_.emplace(loop_, server,
                            wire::Uplink::Callbacks{[this](wire::Message& news) { take(news); },
                                                    [this](bool /*was_silent*/) { loop_.stop(); }});
    } catch (const std::runtime_error& error) {
        channel_.send_failed(error.what());
        return exit_no_server;
    }
    try {
        if (!journal.empty()) {
            stored_.emplace(journal);
            dispatcher_->send(wire::WatchCapacity{});
        }
        channel_.send_ready();
        loop_.run();
        if (stored_)
            stored_->journal().close();
    } catch (const std::runtime_error& error) {
        channel_.send_failed(error.what(), true);
        return exit_failure;
    }
    if (is_lost_ || !has_hung_up_ || !tasks_.empty())
        channel_.send_failed("the server has stopped");
    return exit_ok;
}

void TaskRunner::submit(RunOrder order) {
    const wire::TaskId id = order.task.task;
    const journal::TaskKey key = stored_ ? stored_->next_key(order.identity) : journal::TaskKey{};
    if (stored_ && stored_->replay(key, id, channel_))
        return;
    const std::int64_t reruns =
        order.retries > 0 ? std::max(order.retries, Attempts::after_interruption) : 0;
    const Attempts attempts{order.retries, reruns};
    OpenTask& open =
        tasks_.try_emplace(id, OpenTask{std::move(order), attempts, key}).first->second;
    wire::Submit& task = open.order.task;
    task.name = fmt::format("{}-{}", task.title.empty() ? "task" : task.title, id);
    try {
        mpi::choose_launcher(task, task.options.mode == wire::Mode::command
                                       ? families_.of(task.programs[0].command.at(0))
                                       : mpi::Family::none);
    } catch (const InputError& error) {
        return conclude(id, wire::Finished{id, {.code = exit_invalid, .error = error.what()}},
                        true);
    }
    task.options.merges_streams =
        !open.order.captures && (merges_streams_ || !open.order.output.empty());
    note_time_limit(task);
    dispatcher_->send(task);
}

void TaskRunner::take(wire::Message& news) {
    wire::handle(
        news,
        [&](wire::Started& started) {
            channel_.send(news);
            note_start(tasks_.at(started.task));
        },
        [&](wire::InputWanted&) { channel_.send(news); },
        [&](wire::Output& output) {
            if (output.awaits_resume)
                dispatcher_->send(wire::Resume{output.task, output.rank});
            OpenTask& task = tasks_.at(output.task);
            take_output(task, std::move(output));
        },
        [&](wire::Withdrawn& withdrawn) { conclude(withdrawn.task, withdrawn, false); },
        [&](wire::Refused& refused) {
            is_lost_ |= refused.status == PMIX_ERR_UNREACH;
            if (stored_)
                stored_->journal().add(tasks_.at(refused.task).key, refused.record, "");
            conclude(refused.task, refused, false);
        },
        [&](wire::Finished& outcome) { take_outcome(outcome); },
        [&](wire::Capacity& capacity) { stored_->journal().add(capacity); },
        [&](wire::ServerLost&) { is_lost_ = true; }, [&](wire::Dismiss&) { loop_.stop(); });
}

void TaskRunner::note_start(OpenTask& task) {
    task.for_journal.clear();
    if (!task.order.output.empty())
        with_file(task, [&] { task.file.emplace(task.order.output); });
}

void TaskRunner::take_output(OpenTask& task, wire::Output output) {
    const bool is_result = output.stream == wire::Stream::result;
    if (task.file && !is_result)
        with_file(task, [&] { task.file->write(output.data); });
    if (is_result || task.order.captures) {
        wire::Message news = std::move(output);
        channel_.send(news);
        if (stored_)
            task.for_journal.push_back(std::get<wire::Output>(std::move(news)));
    } else if (const int error = task.order.output.empty() ? dispatch::print_output(output) : 0;
               error == EPIPE) {
        dispatcher_->send(wire::SendSignal{output.task, SIGPIPE, true});
    } else if (error != 0) {
        fail_to_write(task, std::strerror(error));
    }
}

void TaskRunner::with_file(OpenTask& task, const std::function<void()>& step) try {
    step();
} catch (const std::system_error& error) {
    task.file.reset();
    fail_to_write(task, error.what());
}

void TaskRunner::fail_to_write(OpenTask& task, const std::string& why) {
    task.write_error = "its output could not be written: " + why;
    dispatcher_->send(wire::StopTask{task.order.task.task, grace_at_end, task.write_error});
}

void TaskRunner::take_outcome(wire::Finished& outcome) {
    OpenTask& task = tasks_.at(outcome.task);
    const std::string output = task.file ? task.file->path_to_sync() : "";
    if (task.file)
        with_file(task, [&] { task.file->close(); });
    task.file.reset();
    // It may have ended before it could be stopped.
    if (!task.write_error.empty() && outcome.stopped.empty()) {
        outcome.record.reason = outcome.stopped = task.write_error;
        outcome.record.state = wire::TaskState::stopped;
    }
    if (stored_)
        stored_->add(task.key, outcome.record, output, task.for_journal);
    if (!has_hung_up_ && !is_lost_ && task.write_error.empty() &&
        task.attempts.is_to_run_again(task.order.task, outcome))
        return dispatcher_->send(task.order.task);
    conclude(outcome.task, outcome, outcome.stopped.empty());
}

/// A task that the server's end has stopped gets no outcome of its own.
void TaskRunner::conclude(wire::TaskId task, wire::Message news, bool is_its_own) {
    if (is_its_own || !is_lost_)
        channel_.send(news);
    tasks_.erase(task);
    leave_if_done();
}

void TaskRunner::end_all() {
    has_hung_up_ = true;
    // No waiter may start on what the others are about to release.
    for (const auto& [task, open] : tasks_)
        dispatcher_->send(wire::Withdraw{task});
    for (const auto& [task, open] : tasks_)
        dispatcher_->send(wire::StopTask{task, grace_at_end, "the executor was terminated"});
    leave_if_done();
}

void TaskRunner::leave_if_done() {
    if (has_hung_up_ && tasks_.empty())
        dispatcher_->send(wire::Leave{});
}

} // namespace allot::cli
