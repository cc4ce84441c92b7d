#include "tools/cli/exec/step.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <condition_variable>
#include <csignal>

namespace allot::cli {
namespace {

using process::Descriptor;
using process::Streams;

/// For the other ranks, when one has failed.
constexpr std::chrono::seconds grace_after_failure{10};

/// The same file, read from its start, whatever others have read of it.
Descriptor reopened(int file) {
    return process::open_file(fmt::format("/proc/self/fd/{}", file), O_RDONLY);
}

} // namespace

RunningStep::RunningStep(const StepSpec& spec, process::SupervisorPool& pool)
    : pool_(pool), is_forked_(is_forked(spec)) {
    if (is_forked_) {
        fork_ranks(spec);
        return;
    }
    LauncherRun run = launcher_run(spec);
    terminate_ranks_ = std::move(run.terminate_ranks);
    start(run.task);
}

RunningStep::~RunningStep() {
    stop_members({});
}

void RunningStep::fork_ranks(const StepSpec& spec) {
    for (const ranks::Rank& rank : spec.ranks)
        if (!ranks::is_this_host(rank.node))
            throw InputError(
                fmt::format("cannot fork a rank on {}, which is another host", quote(rank.node)));
    const bool copies_input = spec.input_to_all && spec.streams.input != Streams::null;
    for (std::size_t number = 0; number < spec.ranks.size(); ++number) {
        process::Task task = ranks::task_for(
            spec.ranks[number], {spec.allocation, number, spec.ranks.size()}, spec.environment);
        task.directory = spec.directory;
        task.streams = spec.streams;
        const Descriptor input =
            number > 0 && copies_input ? reopened(spec.streams.input) : Descriptor{Streams::null};
        if (number > 0)
            task.streams.input = input.get();
        start(task);
    }
}

void RunningStep::start(const process::Task& task) {
    members_.push_back({pool_.take()});
    members_.back().supervisor->start(task);
}

process::Exit RunningStep::wait(const std::function<void(const IdSet& ranks)>& on_end) {
    process::Exit outcome;
    for (std::size_t running = members_.size(); running > 0;) {
        IdSet ended;
        for (const std::size_t number : await_ends()) {
            Member& member = members_[number];
            const process::Exit exit = member.supervisor->wait();
            std::unique_lock lock{mutex_};
            pool_.put_back(std::move(member.supervisor));
            const bool has_failed = exit.code != 0 && !member.is_dismissed;
            lock.unlock();
            if (has_failed && outcome.code == 0) {
                outcome = exit;
                stop_members(grace_after_failure);
            }
            ended.add(static_cast<std::int64_t>(number));
            --running;
        }
        if (running > 0 && on_end && !ended.empty())
            on_end(ended);
    }
    return outcome;
}

/// Only the waiting thread changes a member's supervisor, so it reads them without the lock.
std::vector<std::size_t> RunningStep::await_ends() {
    std::vector<pollfd> watched;
    watched.reserve(members_.size());
    for (const Member& member : members_)
        watched.push_back({member.supervisor ? member.supervisor->descriptor() : -1, POLLIN});
    poll(watched.data(), watched.size(), -1);
    std::vector<std::size_t> ended;
    for (std::size_t number = 0; number < watched.size(); ++number)
        if (watched[number].revents != 0)
            ended.push_back(number);
    return ended;
}

void RunningStep::signal(int number) {
    if (number == SIGTERM && terminate_ranks_ && terminate_ranks_())
        return;
    const std::scoped_lock lock{mutex_};
    for (const Member& member : members_)
        if (member.supervisor)
            member.supervisor->signal(number);
}

void RunningStep::stop(std::chrono::milliseconds grace) {
    if (!terminate_ranks_)
        return stop_members(grace);
    const std::scoped_lock lock{mutex_};
    stoppers_.emplace_back(
        [this, grace, is_first = stoppers_.empty()](const std::stop_token& ended) {
            if (!is_first || terminate_ranks_()) {
                std::unique_lock waiting{mutex_};
                std::condition_variable_any{}.wait_for(waiting, ended, grace, [] { return false; });
            }
            stop_members({});
        });
}

void RunningStep::stop_members(std::chrono::milliseconds grace) {
    const std::scoped_lock lock{mutex_};
    for (const Member& member : members_)
        if (member.supervisor)
            member.supervisor->stop(grace);
}

void RunningStep::stop(std::chrono::milliseconds grace, const IdSet& ranks) {
    if (!is_forked_)
        return stop(grace);
    const std::scoped_lock lock{mutex_};
    const auto is_named = [&](std::size_t number) {
        return members_[number].supervisor && ranks.contains(static_cast<std::int64_t>(number));
    };
    // If no rank is left running, the step has been cut short, and its exit must say so.
    bool others_run_on = false;
    for (std::size_t number = 0; number < members_.size(); ++number)
        others_run_on |=
            members_[number].supervisor && !members_[number].is_dismissed && !is_named(number);
    for (std::size_t number = 0; number < members_.size(); ++number) {
        if (is_named(number)) {
            members_[number].is_dismissed |= others_run_on;
            members_[number].supervisor->stop(grace);
        }
    }
}

} // namespace allot::cli
