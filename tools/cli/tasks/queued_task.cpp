#include "tools/cli/tasks/queued_task.hpp"

#include "matcher/text/words.hpp"
#include "tools/cli/exec/programs.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/ranks/rank.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace allot::cli {
namespace {

using process::checked;
using process::Descriptor;

constexpr int cannot_execute = 126;

/// A file, unlike a pipe, needs no thread to fill or drain it, and several ranks can read it all.
Descriptor memory_file(std::string_view contents = {}) {
    Descriptor file{checked(memfd_create("task", MFD_CLOEXEC), "cannot make a task's stream")};
    for (std::size_t done = 0; done < contents.size();)
        done += checked(pwrite(file.get(), contents.data() + done, contents.size() - done,
                               static_cast<off_t>(done)),
                        "cannot store a task's input");
    // Ranks that write at once would otherwise overwrite each other.
    fcntl(file.get(), F_SETFL, O_APPEND);
    return file;
}

std::string contents_of(const Descriptor& file) {
    struct stat status {};
    if (!file.is_open() || fstat(file.get(), &status) < 0)
        return "";
    std::string contents(static_cast<std::size_t>(status.st_size), '\0');
    for (std::size_t done = 0; done < contents.size();)
        done += checked(
            pread(file.get(), &contents[done], contents.size() - done, static_cast<off_t>(done)),
            "cannot read a task's output");
    return contents;
}

process::Words with_variables(process::Words environment, const process::Words& variables) {
    for (std::string_view value : variables) {
        const std::string_view name = take_until(value, '=');
        process::set_variable(environment, name, value);
    }
    return environment;
}

} // namespace

TaskOutcome QueuedTask::run(const std::string& allocation, std::string_view slots,
                            const process::Words& environment, process::SupervisorPool& pool) {
    try {
        const Descriptor input =
            order_.input.empty() ? Descriptor{} : memory_file(std::exchange(order_.input, {}));
        const Descriptor output = order_.captures_output ? memory_file() : Descriptor{};
        const Descriptor error = order_.captures_error ? memory_file() : Descriptor{};
        StepSpec spec{.allocation = allocation,
                      .ranks = ranks::ranks_on(slots),
                      .environment = with_variables(environment, order_.variables),
                      .directory = order_.directory,
                      .streams = {input.is_open() ? input.get() : process::Streams::null,
                                  output.is_open() ? output.get() : STDOUT_FILENO,
                                  error.is_open() ? error.get() : STDERR_FILENO},
                      .input_to_all = input.is_open(),
                      .launcher = order_.launcher};
        const Programs programs{order_.command, {}};
        programs.assign_to(spec.ranks);
        spec.is_mpi = spec.ranks.size() > 1 && programs.use_mpi();
        RunningStep step{spec, pool};
        return {.exit = wait_for(step), .output = contents_of(output), .error = contents_of(error)};
    } catch (const std::exception& failure) {
        return {.exit = {.code = cannot_execute, .error = failure.what()}};
    }
}

process::Exit QueuedTask::wait_for(RunningStep& step) {
    const auto publish = [this](RunningStep* running) {
        const std::scoped_lock lock{mutex_};
        step_ = running;
        was_stopped_ = grace_.has_value();
        if (running != nullptr && grace_)
            running->stop(*grace_);
    };
    publish(&step);
    try {
        process::Exit exit = step.wait();
        publish(nullptr);
        return exit;
    } catch (...) {
        publish(nullptr);
        throw;
    }
}

void QueuedTask::stop(std::chrono::milliseconds grace) {
    const std::scoped_lock lock{mutex_};
    grace_ = std::min(grace, grace_.value_or(grace));
    if (step_ != nullptr)
        step_->stop(grace);
}

void QueuedTask::explain(std::string_view reason) {
    const std::scoped_lock lock{mutex_};
    if (reason_.empty())
        reason_ = reason;
}

std::string QueuedTask::why_stopped() const {
    const std::scoped_lock lock{mutex_};
    if (!was_stopped_)
        return "";
    return reason_.empty() ? "its allocation was taken back" : reason_;
}

} // namespace allot::cli
