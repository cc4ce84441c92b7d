#include "tools/dispatch/submitted_task.hpp"

#include "matcher/text/words.hpp"
#include "tools/command/command.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>

namespace allot::dispatch {

wire::Finished unstarted_for_want_of(const std::string& node, const std::string& why) {
    return {.stopped = fmt::format("it could not start on {}: {}", node, why), .is_lost = true};
}

void SubmittedTask::take(wire::Message& message) {
    if (const auto* order = std::get_if<wire::StopTask>(&message)) {
        given_up_ = order->reason;
        stop(events::Seconds{order->grace}, order->reason);
    } else if (std::holds_alternative<wire::Withdraw>(message) && !is_announced_) {
        given_up_ = "it was withdrawn";
        stop({}, *given_up_);
    } else if (is_running()) {
        run_->take_from_submitter(message);
    }
}

void SubmittedTask::stop(events::Seconds grace, const std::string& reason, const IdSet& ranks) {
    if (run_)
        run_->stop(grace, reason, ranks);
    else if (is_waiting_ && given_up_)
        source()->withdraw(*this);
}

void SubmittedTask::run_on(const std::string& allocation, std::span<const ranks::Rank> slots) {
    is_waiting_ = false;
    if (given_up_)
        return end_run({.stopped = *given_up_});
    slots_.clear();
    for (const ranks::Rank& slot : slots)
        slots_.push_back({slot.node, slot.cpu_list, slot.gpu_list, slot.memory_mib});
    try {
        run_ = std::make_unique<TaskRun>(
            runs_, submitter_, order_, allocation, slots,
            TaskRun::Callbacks{
                [this](const std::string& node) { return source_->can_avoid(node); },
                [this](wire::Started started) {
                    start_ = journal::now();
                    if (!std::exchange(is_announced_, true))
                        submitter_.send(std::move(started));
                },
                [this](const IdSet& ranks) { source_->give_back_ranks(ranks); },
                [this](wire::Finished outcome) { end_run(std::move(outcome)); },
                [this](const std::string& node, const std::string& why) { move_from(node, why); }});
    } catch (const std::runtime_error& error) {
        return end_run({.exit = {.code = cli::exit_invalid, .error = error.what()}});
    }
    run_->begin();
}

void SubmittedTask::end_run(wire::Finished outcome) {
    run_.reset();
    describe(outcome);
    source()->give_back(*this, std::move(outcome));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the run owns the originals.
void SubmittedTask::move_from(std::string node, std::string why) {
    if (given_up_)
        return end_run({.stopped = *given_up_});
    run_.reset();
    is_waiting_ = true;
    start_ = 0;
    source()->exchange(*this, node, why);
}

void SubmittedTask::refuse(wire::Refused refused) {
    refused.task = order_.task;
    refused.record = new_record();
    refused.record.reason = refused.reason.text();
    if (given_up_)
        finish({.stopped = *given_up_});
    else
        conclude(std::move(refused));
}

void SubmittedTask::finish(wire::Finished outcome) {
    outcome.task = order_.task;
    if (outcome.record.end == 0)
        describe(outcome);
    if (given_up_ && !is_announced_)
        conclude(wire::Withdrawn{order_.task});
    else
        conclude(std::move(outcome));
}

wire::TaskRecord SubmittedTask::new_record() const {
    const double now = journal::now();
    return {.name = order_.title.empty() ? order_.name : order_.title,
            .command = order_.command.empty() ? joined(order_.programs.back().command, " ")
                                              : order_.command,
            .attempt = order_.attempt,
            .submitted = now - events::Seconds{Clock::now() - submitted_}.count(),
            .end = now};
}

void SubmittedTask::describe(wire::Finished& outcome) {
    using enum wire::TaskState;
    wire::TaskRecord record = new_record();
    record.state = outcome.is_lost            ? lost
                   : !outcome.stopped.empty() ? stopped
                   : outcome.exit.code != 0   ? failed
                                              : succeeded;
    record.exit_code = outcome.exit_code();
    record.reason = outcome.stopped.empty() ? outcome.exit.error : outcome.stopped;
    if (record.reason.empty() && outcome.exit.signal != 0)
        record.reason = fmt::format("it was killed by signal {}", outcome.exit.signal);
    record.use = outcome.record.use;
    record.start = start_;
    if (start_ != 0)
        record.slots = std::move(slots_);
    outcome.record = std::move(record);
}

void SubmittedTask::conclude(wire::Message last) {
    std::function{on_done_}(std::move(last));
}

} // namespace allot::dispatch
