#pragma once

#include "matcher/text/idset.hpp"
#include "tools/preload/requests.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/wait.hpp"
#include "tools/ranks/check_in.hpp"

#include <pmix_server.h>

#include <chrono>
#include <map>
#include <thread>

namespace allot::preload {

/// Follows the ranks that run on granted slots. It tells the scheduler when each has gone, and has
/// the launcher kill those whose slots are taken back. Any thread may call.
///
/// A rank is followed by the daemon of its own host, with which it checks in. If that daemon is not
/// wrapped, mpirun itself stands in, though it only learns when the whole job has ended.
class SpawnedRanks {
public:
    SpawnedRanks(Requests& requests, pmix_server_job_control_fn_t job_control);
    SpawnedRanks(const SpawnedRanks&) = delete;
    SpawnedRanks& operator=(const SpawnedRanks&) = delete;
    ~SpawnedRanks() { shut_down(); }

    /// Tells a rank that is about to start where to check in, if it runs on a slot.
    void invite(process::Words& environment) const;
    /// This daemon has spawned a job, whose ranks from `first_rank` on are those of `step`.
    void step_spawned(std::int64_t step, const std::string& nspace, pmix_rank_t first_rank);
    void job_ended(const std::string& nspace);
    /// Acts on an ALLOT_EVENT_STOP_STEP.
    void stop(Infos details);
    /// Waits a little for the ranks that are being killed, and then follows none any more.
    void shut_down();

private:
    using Clock = std::chrono::steady_clock;

    struct LocalRank {
        std::shared_ptr<process::Descriptor> connection;
        std::optional<ranks::CheckIn> identity;
    };
    struct OwnStep {
        std::string nspace;
        pmix_rank_t first_rank = 0;
    };

    void after(Clock::duration delay, std::function<void()> action);
    void serve();
    process::Timeout time_to_next_action();
    void run_due_actions();
    void accept_rank();
    void hear_from(int connection);
    void kill_ranks(std::int64_t step, const IdSet& ranks);
    void end_steps_of(const std::string& nspace);

    Requests& requests_;
    pmix_server_job_control_fn_t job_control_;
    std::string socket_name_;
    process::Descriptor listener_;
    process::Interrupt wake_;

    std::mutex mutex_;
    std::multimap<Clock::time_point, std::function<void()>> actions_;

    // Only the thread uses these.
    std::map<int, LocalRank> local_; ///< by connection
    std::map<std::int64_t, OwnStep> own_steps_;
    std::map<std::string, IdSet> checked_in_; ///< by job: its ranks that run, or ran, here
    std::optional<Clock::time_point> closing_time_;

    std::thread thread_;
};

} // namespace allot::preload
