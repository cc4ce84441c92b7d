#pragma once

#include "tools/cli/tasks/channel.hpp"
#include "tools/cli/tasks/queued_task.hpp"
#include "tools/host/connection.hpp"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace allot::cli {

/// Asks for an allocation for each task, runs the task when it is granted, and releases it.
/// The server alone decides the order. Each task that runs has a thread.
class TaskRunner {
public:
    TaskRunner(process::SupervisorPool& pool, process::Words environment)
        : pool_(pool), environment_(std::move(environment)) {}

    /// Returns when the driver has hung up or the server has gone, and no task is left.
    void serve(host::Connection& server);

    /// For host::Connection.
    void on_event(pmix_status_t event, Infos details);

private:
    void ask(RunOrder order);
    void withdraw(QueuedTask& task);
    void end_all();

    void on_answer(const std::shared_ptr<QueuedTask>& task, const host::Reply& answer);
    bool start_thread(const std::shared_ptr<QueuedTask>& task, const host::Reply& answer);
    void run(QueuedTask& task, const host::Reply& grant);
    void report_refusal(const QueuedTask& task, pmix_status_t status);

    std::shared_ptr<QueuedTask> find(TaskNumber number);
    void forget(TaskNumber number);

    TaskChannel channel_;
    process::SupervisorPool& pool_;
    const process::Words environment_;
    host::Connection* server_ = nullptr;
    std::atomic<bool> is_lost_ = false;
    std::mutex mutex_;
    std::condition_variable emptied_;
    std::unordered_map<TaskNumber, std::shared_ptr<QueuedTask>> tasks_;
};

} // namespace allot::cli
