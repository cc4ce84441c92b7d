#include "tools/dispatch/outcome.hpp"

namespace allot::dispatch {

void OutcomeOfRun::add(const process::Exit& exit) {
    if (result_.exit.code == 0)
        result_.exit = exit;
}

void OutcomeOfRun::add_stopped(const process::Exit& exit, const std::string& reason,
                               bool others_run_on) {
    if (has_failed() || reason.empty())
        return;
    if (result_.stopped.empty())
        result_.stopped = reason;
    if (!others_run_on)
        add(exit);
}

/// Ranks that fail first, because their peers have gone, must not hide the loss.
void OutcomeOfRun::add_lost(const process::Exit& exit, const std::string& reason) {
    if (!std::exchange(result_.is_lost, true))
        result_.stopped = reason;
    add(exit);
}

void OutcomeOfRun::add_ended_by_launcher(const process::Exit& exit) {
    if (!ended_by_launcher_ && result_.exit.code == 0 && result_.stopped.empty())
        ended_by_launcher_ = exit;
}

void OutcomeOfRun::add_launcher(const process::Exit& exit) {
    launcher_ = exit;
}

void OutcomeOfRun::add_use(const process::ResourceUse& use) {
    use_.cpu_seconds += use.cpu_seconds;
    use_.peak_memory_kib = std::max(use_.peak_memory_kib, use.peak_memory_kib);
}

wire::Finished OutcomeOfRun::result() const {
    wire::Finished result = result_;
    result.record.use = use_;
    if (result.exit.code != 0 || !result.stopped.empty())
        return result;
    // It knows the code of MPI_Abort, and of a rank that has skipped MPI_Finalize.
    result.exit = launcher_;
    if (ended_by_launcher_ && launcher_.code == 0)
        result = {.exit = *ended_by_launcher_,
                  .stopped = "its launcher ended before its ranks had finished",
                  .record = result.record};
    return result;
}

} // namespace allot::dispatch
