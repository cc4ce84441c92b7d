#include "tools/cli/tasks/runner.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/client/credentials.hpp"

#include <fmt/core.h>

#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

namespace allot::cli {
namespace {

/// From SIGTERM to SIGKILL, when the driver or the server has gone.
constexpr std::chrono::seconds grace_at_end{5};
constexpr std::string_view name_prefix = "task-";

std::string name_of(const QueuedTask& task) {
    return fmt::format("{}{}", name_prefix, task.number());
}

std::optional<TaskNumber> task_named(std::string_view name) {
    return name.starts_with(name_prefix) ? to_integer(name.substr(name_prefix.size()))
                                         : std::nullopt;
}

/// An ephemeral allocation is released when the step that it was made for ends.
InfoArray step_of(const host::Reply& grant) {
    return {{ALLOT_STEP, grant.text(ALLOT_STEP)}};
}

} // namespace

void TaskRunner::serve(host::Connection& server) {
    server_ = &server;
    channel_.send_ready();
    while (auto order = channel_.receive()) {
        if (auto* to_run = std::get_if<RunOrder>(&*order))
            ask(std::move(*to_run));
        else if (const auto task = find(std::get<CancelOrder>(*order).task))
            withdraw(*task);
    }
    end_all();
    if (is_lost_)
        channel_.send_failed("the server has stopped");
}

void TaskRunner::on_event(pmix_status_t event, Infos details) {
    if (event == PMIX_ERR_LOST_CONNECTION) {
        is_lost_ = true;
        return channel_.stop_receiving();
    }
    const host::Reply news{event, host::copy_of(details)};
    const auto task = find(task_named(news.text(PMIX_ALLOC_REQ_ID)).value_or(0));
    if (!task)
        return;
    if (event == ALLOT_EVENT_STOP_STEP)
        task->stop(std::chrono::seconds{to_integer(news.text(PMIX_TIME_REMAINING)).value_or(0)});
    else if (event == ALLOT_EVENT_EXPIRED)
        task->explain("it reached its time limit");
    else if (event == ALLOT_EVENT_PREEMPTED)
        task->explain("it was preempted");
    else if (event == ALLOT_EVENT_NODES_LOST)
        task->explain(fmt::format("it lost {}", news.text(PMIX_ALLOC_NODE_LIST)));
}

void TaskRunner::ask(RunOrder order) {
    InfoArray request = std::move(order.attributes);
    const auto task = std::make_shared<QueuedTask>(std::move(order));
    request.add(PMIX_ALLOC_REQ_ID, name_of(*task)).add(ALLOT_EPHEMERAL, true);
    {
        const std::scoped_lock lock{mutex_};
        tasks_.emplace(task->number(), task);
    }
    server_->allocate(PMIX_ALLOC_NEW, std::move(request),
                      [this, task](pmix_status_t status, Infos answer) {
                          on_answer(task, {status, host::copy_of(answer)});
                      });
}

void TaskRunner::withdraw(QueuedTask& task) {
    if (!task.end_wait())
        return;
    server_->allocate(ALLOT_CANCEL, {{PMIX_ALLOC_REQ_ID, name_of(task)}}, {});
    if (!is_lost_)
        channel_.send_withdrawn(task.number());
}

void TaskRunner::end_all() {
    std::unique_lock lock{mutex_};
    const auto tasks = tasks_;
    lock.unlock();
    // No waiter may start on what the others are about to release.
    for (const auto& [number, task] : tasks)
        withdraw(*task);
    for (const auto& [number, task] : tasks) {
        task->explain("the executor was terminated");
        task->stop(grace_at_end);
    }
    lock.lock();
    emptied_.wait(lock, [this] { return tasks_.empty(); });
}

/// On PMIx's thread, which must not wait for the driver or for the server.
void TaskRunner::on_answer(const std::shared_ptr<QueuedTask>& task, const host::Reply& answer) {
    if (answer.status == PMIX_ERR_UNREACH)
        on_event(PMIX_ERR_LOST_CONNECTION, {});
    else if (task->end_wait() && start_thread(task, answer))
        return;
    if (answer.ok())
        server_->allocate(ALLOT_END_STEP, step_of(answer),
                          [this, task](pmix_status_t, Infos) { forget(task->number()); });
    else
        forget(task->number());
}

/// If there can be no more threads, the task fails.
bool TaskRunner::start_thread(const std::shared_ptr<QueuedTask>& task, const host::Reply& answer) {
    try {
        std::thread([this, task, answer] {
            if (answer.ok())
                run(*task, answer);
            else
                report_refusal(*task, answer.status);
            forget(task->number());
        }).detach();
        return true;
    } catch (const std::system_error& error) {
        channel_.send_refused(task->number(), PMIX_ERROR,
                              fmt::format("refused: cannot start a thread: {}", error.what()));
        return false;
    }
}

void TaskRunner::run(QueuedTask& task, const host::Reply& grant) {
    channel_.send_started(task.number());
    TaskOutcome outcome = task.run(number_of(grant.text(PMIX_ALLOC_ID)),
                                   grant.text(ALLOT_QUERY_SLOTS), environment_, pool_);
    // So the driver finds the resources free, and every event that explains a stop has come.
    server_->allocate(ALLOT_END_STEP, step_of(grant)).wait();
    outcome.stopped = task.why_stopped();
    if (outcome.stopped.empty() || !is_lost_)
        channel_.send_ended(task.number(), outcome);
}

void TaskRunner::report_refusal(const QueuedTask& task, pmix_status_t status) {
    const InfoArray own{{PMIX_ALLOC_REQ_ID, name_of(task)}, {PMIX_NSPACE, server_->self().nspace}};
    const host::Reply history = server_->query(PMIX_QUERY_ALLOC_STATUS, own).get();
    channel_.send_refused(task.number(), status, history.text(PMIX_QUERY_ALLOC_STATUS));
}

std::shared_ptr<QueuedTask> TaskRunner::find(TaskNumber number) {
    const std::scoped_lock lock{mutex_};
    const auto found = tasks_.find(number);
    return found != tasks_.end() ? found->second : nullptr;
}

void TaskRunner::forget(TaskNumber number) {
    const std::scoped_lock lock{mutex_};
    tasks_.erase(number);
    if (tasks_.empty())
        emptied_.notify_all();
}

} // namespace allot::cli
