#pragma once

#include "tools/worker/rank_environment.hpp"
#include "tools/worker/rank_process.hpp"

namespace allot::worker {

/// Gives each rank a process. It keeps what costs more to start than a short task does to run:
/// supervisors, and the programs that take calls.
class ProcessStock {
public:
    /// `held` is as for process::Supervisor.
    ProcessStock(events::Loop& loop, bool has_launcher, std::vector<int> held,
                 RankProcess::Callbacks callbacks);

    /// The process is the stock's, and lasts until it is given back. Null for the end of calls, if
    /// no program is left to end. Throws std::system_error.
    RankProcess* take(const wire::StartRanks& start, const wire::RankSlot& slot);
    /// It has returned from a call, and is kept for one on a slot of the same kind.
    void keep(RankProcess& process);
    /// It has exited.
    void discard(RankProcess& process);
    /// Kills the programs that are kept for this submitter's calls.
    void forget(std::uint64_t submitter);

private:
    using Clock = std::chrono::steady_clock;

    struct Entry {
        std::unique_ptr<RankProcess> process;
        std::string kind; ///< all that its start depended on
        std::uint64_t submitter = 0;
        bool holds_grant = false;
        Clock::time_point idle_since;
    };
    using IdleByKind = std::multimap<std::string, RankProcess*>;

    std::unique_ptr<process::Supervisor> take_supervisor();
    void kill_idle_if(const std::function<bool(const Entry&)>& is_unwanted);
    void kill_stale();

    events::Loop& loop_;
    const std::vector<int> held_;
    const RankProcess::Callbacks callbacks_;
    RankEnvironment environment_;
    std::vector<std::unique_ptr<process::Supervisor>> supervisors_;
    std::map<const RankProcess*, Entry> entries_;
    IdleByKind idle_;
    std::size_t most_busy_ = 0;
    events::Alarm tidy_;
};

} // namespace allot::worker
