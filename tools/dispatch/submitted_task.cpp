#include "tools/dispatch/submitted_task.hpp"

#include <fmt/core.h>

namespace allot::dispatch {

wire::Finished unstarted_for_want_of(const std::string& node, const std::string& why) {
    return {.stopped = fmt::format("it could not start on {}: {}", node, why), .is_lost = true};
}

void SubmittedTask::take(wire::Message& message) {
    if (const auto* order = std::get_if<wire::StopTask>(&message)) {
        given_up_ = order->reason;
        stop(process::Seconds{order->grace}, order->reason);
    } else if (std::holds_alternative<wire::Withdraw>(message) && !is_announced_) {
        given_up_ = "it was withdrawn";
        stop({}, *given_up_);
    } else if (is_running()) {
        run_->take_from_submitter(message);
    }
}

void SubmittedTask::stop(process::Seconds grace, const std::string& reason, const IdSet& ranks) {
    if (run_)
        run_->stop(grace, reason, ranks);
    else if (is_waiting_ && given_up_)
        source()->withdraw(*this);
}

void SubmittedTask::run_on(const std::string& allocation, std::span<const ranks::Rank> slots) {
    is_waiting_ = false;
    if (given_up_)
        return end_run({.stopped = *given_up_});
    constexpr int invalid = 2;
    try {
        run_ = std::make_unique<TaskRun>(
            runs_, submitter_, order_, allocation, slots,
            TaskRun::Callbacks{
                [this](const std::string& node) { return source_->can_avoid(node); },
                [this](wire::Started started) {
                    if (!std::exchange(is_announced_, true))
                        submitter_.send(std::move(started));
                },
                [this](const IdSet& ranks) { source_->give_back_ranks(ranks); },
                [this](wire::Finished outcome) { end_run(std::move(outcome)); },
                [this](const std::string& node, const std::string& why) { move_from(node, why); }});
    } catch (const std::runtime_error& error) {
        return end_run({.exit = {.code = invalid, .error = error.what()}});
    }
    run_->begin();
}

void SubmittedTask::end_run(wire::Finished outcome) {
    run_.reset();
    source()->give_back(*this, std::move(outcome));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the run owns the originals.
void SubmittedTask::move_from(std::string node, std::string why) {
    if (given_up_)
        return end_run({.stopped = *given_up_});
    run_.reset();
    is_waiting_ = true;
    source()->exchange(*this, node, why);
}

void SubmittedTask::refuse(wire::Refused refused) {
    refused.task = order_.task;
    if (given_up_)
        finish({.stopped = *given_up_});
    else
        conclude(refused);
}

void SubmittedTask::finish(wire::Finished outcome) {
    outcome.task = order_.task;
    if (given_up_ && !is_announced_)
        conclude(wire::Withdrawn{order_.task});
    else
        conclude(outcome);
}

void SubmittedTask::conclude(const wire::Message& last) {
    submitter_.send(last);
    std::function{on_done_}();
}

} // namespace allot::dispatch
