#pragma once

#include "attrs/info.hpp"
#include "tools/cli/exec/step.hpp"

namespace allot::cli {

/// Acts on the server's events for the one step of `allot exec`, even on those that come before the
/// step has started. Any thread may call.
class StepControl {
public:
    /// As a host::Connection::Callback.
    void on_event(pmix_status_t event, Infos details);

    /// Passes on signals and events, and stops the step after `time_limit` unless that is zero.
    /// Returns as RunningStep::wait does.
    process::Exit watch(RunningStep& step, std::chrono::duration<double> time_limit,
                        const std::function<void(const IdSet& ranks)>& on_end);

private:
    struct Stop {
        std::chrono::milliseconds grace;
        std::optional<IdSet> ranks; ///< or else all
    };

    void stop(const std::string& why, Stop stop);
    void deliver_stops();
    void attach(RunningStep* step);

    std::mutex mutex_;
    RunningStep* step_ = nullptr;
    std::vector<Stop> undelivered_;
};

} // namespace allot::cli
