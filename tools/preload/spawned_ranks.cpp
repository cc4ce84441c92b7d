#include "tools/preload/spawned_ranks.hpp"

#include "include/allot.h"
#include "tools/process/signals.hpp"
#include "tools/ranks/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <random>

namespace allot::preload {
namespace {

using namespace std::chrono_literals;
using process::Descriptor;

/// A parent usually releases while its children are still in MPI_Finalize.
constexpr auto time_to_finish = 3s;
/// From the launcher's word that a job has ended until the descendants of a killed rank have too.
constexpr auto time_to_clean_up = 1s;

/// Only the launcher's first process learns when a whole job has ended.
bool is_head_daemon() {
    const std::string_view program = program_invocation_short_name;
    return program != "orted" && program != "prted";
}

/// A rank that the launcher was told to kill does not make it abort the parent's job.
void have_killed(pmix_server_job_control_fn_t job_control, std::vector<pmix_proc_t> targets) {
    struct KillOrder {
        std::vector<pmix_proc_t> targets;
        InfoArray directives{{PMIX_JOB_CTRL_KILL, true}};
    };
    const auto finish = [](pmix_status_t /*status*/, pmix_info_t* /*info*/, std::size_t /*size*/,
                           void* call, pmix_release_cbfunc_t release, void* release_data) {
        delete static_cast<KillOrder*>(call);
        if (release != nullptr)
            release(release_data);
    };
    on_progress_thread([=, call = new KillOrder{std::move(targets)}] {
        if (job_control(call->targets.data(), call->targets.data(), call->targets.size(),
                        call->directives.data(), call->directives.size(), finish,
                        call) != PMIX_SUCCESS)
            delete call;
    });
}

} // namespace

SpawnedRanks::SpawnedRanks(Requests& requests, pmix_server_job_control_fn_t job_control)
    : requests_(requests), job_control_(job_control),
      socket_name_(fmt::format("allot-{}-{:x}", getpid(), std::random_device{}())),
      listener_(ranks::listen_for_ranks(socket_name_)), thread_([this] {
          try {
              serve();
          } catch (const std::exception& error) {
              warn(fmt::format("spawned ranks are no longer followed: {}", error.what()));
          }
      }) {}

void SpawnedRanks::invite(process::Words& environment) const {
    if (ranks::has_table(environment))
        process::set_variable(environment, ranks::check_in_variable, socket_name_);
}

void SpawnedRanks::step_spawned(std::int64_t step, const std::string& nspace,
                                pmix_rank_t first_rank) {
    if (is_head_daemon())
        after(0s, [=, this] { own_steps_[step] = {nspace, first_rank}; });
}

void SpawnedRanks::job_ended(const std::string& nspace) {
    after(time_to_clean_up, [=, this] { end_steps_of(nspace); });
}

void SpawnedRanks::stop(Infos details) {
    const pmix_info_t* step = find_info(details, ALLOT_STEP);
    const pmix_info_t* ranks = find_info(details, ALLOT_RANKS);
    if (step != nullptr && ranks != nullptr)
        after(time_to_finish,
              [this, number = read_integer(*step), named = IdSet::parse(read_text(*ranks))] {
                  kill_ranks(number, named);
              });
}

void SpawnedRanks::shut_down() {
    if (!thread_.joinable())
        return;
    after(0s, [this] { closing_time_ = Clock::now() + time_to_finish; });
    after(time_to_finish + 1s, [] {});
    thread_.join();
}

void SpawnedRanks::after(Clock::duration delay, std::function<void()> action) {
    const std::scoped_lock lock{mutex_};
    actions_.emplace(Clock::now() + delay, std::move(action));
    wake_.raise();
}

/// It is no events::Loop, since a second libevent could clash with the launcher's own.
void SpawnedRanks::serve() {
    process::block_all_signals();
    while (!closing_time_ || (!local_.empty() && Clock::now() < *closing_time_)) {
        std::vector<int> watched;
        watched.reserve(local_.size() + 2);
        for (const auto& [connection, rank] : local_)
            watched.push_back(connection);
        watched.insert(watched.end(), {listener_.get(), wake_.descriptor()});
        const std::optional<std::size_t> ready =
            process::wait_for_any(watched, time_to_next_action());
        if (ready == local_.size())
            accept_rank();
        else if (ready && *ready < local_.size())
            hear_from(watched[*ready]);
        run_due_actions();
    }
}

process::Timeout SpawnedRanks::time_to_next_action() {
    const std::scoped_lock lock{mutex_};
    wake_.clear();
    if (actions_.empty())
        return std::nullopt;
    return std::chrono::ceil<std::chrono::milliseconds>(actions_.begin()->first - Clock::now());
}

void SpawnedRanks::run_due_actions() {
    std::unique_lock lock{mutex_};
    while (!actions_.empty() && actions_.begin()->first <= Clock::now()) {
        const auto action = actions_.extract(actions_.begin());
        lock.unlock();
        action.mapped()();
        lock.lock();
    }
}

void SpawnedRanks::accept_rank() {
    auto connection = std::make_shared<Descriptor>(ranks::accept_rank(listener_.get()));
    if (const int number = connection->get(); connection->is_open())
        local_[number].connection = std::move(connection);
}

void SpawnedRanks::hear_from(int connection) {
    LocalRank& local = local_.at(connection);
    const auto naming = [](const ranks::CheckIn& rank) {
        return InfoArray{{ALLOT_STEP, rank.step}, {ALLOT_RANKS, std::to_string(rank.rank)}};
    };
    if (const std::optional<ranks::CheckIn> rank = ranks::receive_check_in(connection)) {
        local.identity = rank;
        checked_in_[rank->nspace.data()].add(rank->rank_in_job);
        requests_.allocate(requests_.daemon(), ALLOT_START_STEP, naming(*rank),
                           [this, socket = local.connection](const pmix::Reply& reply) {
                               ranks::answer_check_in(socket->get(), reply.ok(),
                                                      requests_.lifeline());
                           });
        return;
    }
    if (local.identity)
        requests_.allocate(requests_.daemon(), ALLOT_END_STEP, naming(*local.identity));
    local_.erase(connection);
}

void SpawnedRanks::kill_ranks(std::int64_t step, const IdSet& ranks) {
    std::vector<pmix_proc_t> targets;
    for (const auto& [connection, local] : local_)
        if (local.identity && local.identity->step == step && ranks.contains(local.identity->rank))
            targets.push_back(
                proc_named(local.identity->nspace.data(), local.identity->rank_in_job));
    if (const auto own = own_steps_.find(step); own != own_steps_.end()) {
        const auto& [nspace, first_rank] = own->second;
        for (const std::int64_t rank : ranks.ids())
            if (!checked_in_[nspace].contains(first_rank + rank))
                targets.push_back(proc_named(nspace, static_cast<pmix_rank_t>(first_rank + rank)));
    }
    // With no targets, a launcher would kill every process that it has.
    if (!targets.empty() && job_control_ != nullptr)
        have_killed(job_control_, std::move(targets));
}

void SpawnedRanks::end_steps_of(const std::string& nspace) {
    const auto runs_here = [&](const auto& entry) {
        return entry.second.identity && entry.second.identity->nspace.data() == nspace;
    };
    if (std::ranges::any_of(local_, runs_here))
        return job_ended(nspace);
    checked_in_.erase(nspace);
    for (const auto& [number, step] : own_steps_)
        if (step.nspace == nspace)
            requests_.allocate(requests_.daemon(), ALLOT_END_STEP, {{ALLOT_STEP, number}});
    std::erase_if(own_steps_, [&](const auto& entry) { return entry.second.nspace == nspace; });
}

} // namespace allot::preload
