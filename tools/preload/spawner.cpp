#include "tools/preload/spawner.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/preload/environment.hpp"
#include "tools/process/environment.hpp"

#include <utility>

namespace allot::preload {
namespace {

/// A wait this short, as for the last children to exit, is not worth a message.
constexpr int quiet_seconds = 2;

} // namespace

/// One spawn, from its upcall to its answer.
struct Spawner::Attempt {
    Spawner& spawner;
    pmix_proc_t requester;
    Spawn spawn;
    pmix_spawn_cbfunc_t cbfunc;
    void* cbdata;
    std::vector<SpawnTarget> targets; ///< for each program, if it names an allocation
    Source source = Source::own_job;
    std::vector<ranks::RankTable> steps; ///< of the first programs
    bool has_waited = false;

    InfoArray request_for_next_step() const {
        const std::size_t app = steps.size();
        InfoArray request{{ALLOT_COMMAND, printable(spawn.program(app))}};
        if (spawn.processes(app) > 0)
            request.add(PMIX_NUM_SLOTS, std::uint64_t{spawn.processes(app)});
        if (source == Source::own_job)
            return request;
        request.add(PMIX_ALLOC_REQ_ID, ALLOT_SPAWN_REQUEST);
        if (source == Source::new_allocation)
            return request.add(ALLOT_EPHEMERAL, true)
                .add(has_waited ? Info{ALLOT_WATCH, true} : Info{PMIX_TIMEOUT, quiet_seconds});
        if (!targets[app].label.empty())
            request.add(ALLOT_LABEL, targets[app].label);
        return request.add(PMIX_ALLOC_ID, targets[app].id);
    }
};

Spawner::Spawner(Requests& requests, SpawnedRanks& spawned_ranks, pmix_server_spawn_fn_t launcher)
    : requests_(requests), spawned_ranks_(spawned_ranks), launcher_(launcher),
      allot_program_(process::variable(program_variable, "allot")),
      allocates_(std::getenv(auto_variable) != nullptr) {}

pmix_status_t Spawner::spawn(const pmix_proc_t& requester, Infos job,
                             std::span<const pmix_app_t> apps, pmix_spawn_cbfunc_t cbfunc,
                             void* cbdata) {
    if (launcher_ == nullptr)
        return PMIX_ERR_NOT_SUPPORTED;
    const auto attempt =
        std::make_shared<Attempt>(Attempt{*this, requester, {job, apps}, cbfunc, cbdata});
    Spawn& spawn = attempt->spawn;
    for (std::size_t app = 0; app < spawn.app_count(); ++app)
        if (std::optional<SpawnTarget> target = spawn.target(app))
            attempt->targets.push_back(std::move(*target));
    if (!attempt->targets.empty())
        attempt->source = Source::named_allocation;

    const bool from_rank = is_rank(requester);
    if (from_rank || spawn.pins_its_ranks())
        spawn.pin();
    if (attempt->targets.empty() && (!from_rank || spawn.names_own_placement()))
        launch(attempt);
    else
        start_next_step(attempt);
    return PMIX_SUCCESS;
}

void Spawner::start_next_step(const AttemptPointer& attempt) {
    if (attempt->steps.size() == attempt->spawn.app_count())
        return launch(attempt);
    const bool is_new = attempt->source == Source::new_allocation;
    // A new allocation is the daemon's, so that it lasts as long as the children and not the
    // parent.
    requests_.allocate(is_new ? requests_.daemon() : Requests::on_behalf_of(attempt->requester),
                       is_new ? PMIX_ALLOC_NEW : ALLOT_START_STEP, attempt->request_for_next_step(),
                       [this, attempt](const pmix::Reply& reply) {
                           if (reply.ok())
                               take_step(attempt, reply);
                           else
                               on_refusal(attempt, reply.status);
                       });
}

void Spawner::take_step(const AttemptPointer& attempt, const pmix::Reply& reply) {
    ranks::RankTable step{.allocation = reply.allocation(),
                          .step = reply.integer(ALLOT_STEP).value_or(0)};
    try {
        step.ranks = ranks::ranks_on(reply.text(ALLOT_QUERY_SLOTS));
    } catch (const std::exception& error) {
        warn(std::string{"cannot spawn: "} + error.what());
        attempt->steps.push_back(std::move(step));
        return finish(*attempt, PMIX_ERROR, "");
    }
    if (!attempt->steps.empty())
        step.first_rank = attempt->steps.back().first_rank + attempt->steps.back().ranks.size();
    // The daemon answers for the ranks until they check in, even if their parent ends first.
    InfoArray ranks{{ALLOT_STEP, step.step},
                    {ALLOT_RANKS, "0-" + std::to_string(step.ranks.size() - 1)}};
    attempt->steps.push_back(std::move(step));
    requests_.allocate(requests_.daemon(), ALLOT_START_STEP, std::move(ranks),
                       [this, attempt](const pmix::Reply& adopted) {
                           if (adopted.ok())
                               start_next_step(attempt);
                           else
                               finish(*attempt, adopted.status, "");
                       });
}

void Spawner::on_refusal(const AttemptPointer& attempt, pmix_status_t status) {
    if (status == PMIX_ERR_TIMEOUT && !std::exchange(attempt->has_waited, true))
        return wait_if_it_can_fit(attempt);
    if (attempt->source != Source::own_job)
        return finish(*attempt, status, "");
    end_steps(*attempt);
    attempt->source = Source::new_allocation;
    if (allocates_)
        return start_next_step(attempt);
    if (status == PMIX_ERR_RESOURCE_BUSY)
        warn("a spawn is left to the launcher, since no allocation of its job has an idle slot for "
             "each process; a node is one slot, unless the request divides it");
    launch(attempt);
}

/// Only a request in the job's own name is known never to fit beside the job's launch cores.
void Spawner::wait_if_it_can_fit(const AttemptPointer& attempt) {
    const pmix_proc_t job = Requests::on_behalf_of(attempt->requester);
    requests_.allocate(
        job, PMIX_ALLOC_NEW,
        {{PMIX_NUM_SLOTS,
          std::max<std::uint64_t>(attempt->spawn.processes(attempt->steps.size()), 1)},
         {PMIX_ALLOC_REQ_ID, ALLOT_SPAWN_REQUEST},
         {ALLOT_EPHEMERAL, true},
         {PMIX_IMMEDIATE, true}},
        [this, attempt, job](const pmix::Reply& trial) {
            if (trial.ok())
                requests_.allocate(job, PMIX_ALLOC_RELEASE,
                                   {{PMIX_ALLOC_ID, trial.text(PMIX_ALLOC_ID)}});
            if (trial.status != PMIX_ERR_OUT_OF_RESOURCE)
                return start_next_step(attempt);
            warn("a spawn is refused, since it can never fit beside its job's own ranks");
            finish(*attempt, trial.status, "");
        });
}

void Spawner::end_steps(Attempt& attempt) {
    for (const ranks::RankTable& step : std::exchange(attempt.steps, {}))
        requests_.allocate(requests_.daemon(), ALLOT_END_STEP, {{ALLOT_STEP, step.step}});
}

void Spawner::launch(const AttemptPointer& attempt) {
    for (std::size_t app = 0; app < attempt->steps.size(); ++app)
        attempt->spawn.place(app, attempt->steps[app], allot_program_);
    const auto launched = [](pmix_status_t status, pmix_nspace_t nspace, void* data) noexcept {
        const std::unique_ptr<AttemptPointer> kept{static_cast<AttemptPointer*>(data)};
        (*kept)->spawner.finish(**kept, status, nspace != nullptr ? nspace : "");
    };
    auto* kept = new AttemptPointer{attempt};
    if (const pmix_status_t status =
            attempt->spawn.send(launcher_, attempt->requester, launched, kept);
        status != PMIX_SUCCESS)
        launched(status, nullptr, kept);
}

void Spawner::finish(Attempt& attempt, pmix_status_t status, const char* nspace) {
    if (status != PMIX_SUCCESS)
        end_steps(attempt);
    for (const ranks::RankTable& step : attempt.steps)
        spawned_ranks_.step_spawned(step.step, nspace, static_cast<pmix_rank_t>(step.first_rank));
    attempt.cbfunc(status, proc_named(nspace, 0).nspace, attempt.cbdata);
}

bool Spawner::is_rank(const pmix_proc_t& proc) {
    const std::scoped_lock lock{mutex_};
    return jobs_.contains(proc.nspace);
}

void Spawner::add_job(const std::string& nspace) {
    const std::scoped_lock lock{mutex_};
    jobs_.insert(nspace);
}

void Spawner::remove_job(const std::string& nspace) {
    const std::scoped_lock lock{mutex_};
    jobs_.erase(nspace);
}

} // namespace allot::preload
