#pragma once

#include "tools/preload/spawn.hpp"
#include "tools/preload/spawned_ranks.hpp"

#include <set>

namespace allot::preload {

/// Decides where a spawn goes, starts a job step for each of its programs, and hands it on.
class Spawner {
public:
    Spawner(Requests& requests, SpawnedRanks& spawned_ranks, pmix_server_spawn_fn_t launcher);

    /// Behaves as the `spawn` upcall.
    pmix_status_t spawn(const pmix_proc_t& requester, Infos job, std::span<const pmix_app_t> apps,
                        pmix_spawn_cbfunc_t cbfunc, void* cbdata);

    /// A job has ranks on this host. Spawns by anyone else, such as prun, are launches of new jobs.
    void add_job(const std::string& nspace);
    void remove_job(const std::string& nspace);

private:
    /// Where the slots come from.
    enum class Source { named_allocation, own_job, new_allocation };

    struct Attempt;
    using AttemptPointer = std::shared_ptr<Attempt>;

    bool is_rank(const pmix_proc_t& proc);
    void start_next_step(const AttemptPointer& attempt);
    void take_step(const AttemptPointer& attempt, const pmix::Reply& reply);
    void on_refusal(const AttemptPointer& attempt, pmix_status_t status);
    void wait_if_it_can_fit(const AttemptPointer& attempt);
    void end_steps(Attempt& attempt);
    void launch(const AttemptPointer& attempt);
    void finish(Attempt& attempt, pmix_status_t status, const char* nspace);

    Requests& requests_;
    SpawnedRanks& spawned_ranks_;
    pmix_server_spawn_fn_t launcher_;
    std::string allot_program_;
    bool allocates_;
    std::mutex mutex_;
    std::set<std::string> jobs_;
};

} // namespace allot::preload
