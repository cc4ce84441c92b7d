#include "tools/cli/submit/attempts.hpp"

namespace allot::cli {
namespace {

/// A task also reaches a time limit when its job does.
bool is_own_failure(const wire::Submit& task, const wire::Finished& outcome) {
    constexpr double slack = 2; // the limit counts from the grant, which comes before the start
    const double limit = std::max(task.options.expiry, task.options.time_limit);
    if (outcome.stopped == wire::time_is_up)
        return limit > 0 && outcome.record.end - outcome.record.start > limit - slack;
    return !outcome.is_lost && (outcome.stopped.empty() || outcome.exit.exceeded_memory);
}

} // namespace

bool Attempts::is_to_run_again(wire::Submit& task, const wire::Finished& outcome) {
    // Somebody has released its allocation on purpose.
    if (outcome.exit_code() == 0 || outcome.stopped == wire::was_released)
        return false;
    if ((is_own_failure(task, outcome) ? retries_ : reruns_)-- <= 0)
        return false;
    ++task.attempt;
    return true;
}

} // namespace allot::cli
