#include "tools/dispatch/run.hpp"

#include "matcher/text/words.hpp"
#include "tools/dispatch/programs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace allot::dispatch {
namespace {

using namespace std::chrono_literals;
using events::Seconds;
using wire::EndedBy;
using wire::RankNumber;
using NodeState = WorkerNode::State;

/// For the other ranks, when one has failed: they might wait for it for ever.
constexpr auto grace_after_failure = 10s;
/// For a launcher to exit once its ranks have.
constexpr auto time_to_wind_up = 10s;
/// A start that is sent to a node as it is lost may or may not have happened, and so fails its
/// task. A node that has been quiet for longer than this is asked first whether it is there.
constexpr auto recently = 100ms;

const process::Exit killed{128 + SIGKILL, SIGKILL};

} // namespace

TaskRun::TaskRun(RunTable& table, Submitter& submitter, const wire::Submit& task,
                 std::string allocation, std::span<const ranks::Rank> slots, Callbacks callbacks)
    : table_(table), router_(table.hub.router()), submitter_(submitter), task_(task),
      id_(++table.last_), allocation_(std::move(allocation)), callbacks_(std::move(callbacks)),
      slots_(assign_programs(task.programs, slots)), ranks_left_(size()) {
    for (const ranks::Rank& slot : slots.first(slots_.size()))
        members_.push_back({slot.node});
    if (!task.launcher.empty() && (task.launches_one_rank || slots_.size() > 1))
        plan_launcher(task.launcher);
    table_.runs_[id_] = this;
}

TaskRun::~TaskRun() {
    table_.runs_.erase(id_);
}

void TaskRun::plan_launcher(process::Words launcher) {
    mpi::LauncherJob job{.launcher = std::move(launcher),
                         .environment = submitter_.inherited.environment,
                         .may_spawn = task_.options.has_channel};
    for (const std::string& entry : task_.programs.front().variables)
        process::assign(job.environment, entry);
    for (const Member& member : members_)
        job.nodes.push_back(member.node);
    if (!std::ranges::all_of(job.nodes, ranks::is_this_host))
        router_.open_to_network();
    process::set_variable(job.environment, wire::worker_variable, router_.contact().text());
    launcher_ = mpi::command_for(std::move(job));
    launcher_->command.insert(launcher_->command.end(),
                              {fmt::format("--run={}", id_),
                               fmt::format("--timeout={}", table_.hub.patience.lost.count())});
    if (!launcher_->is_to_be_spawned)
        members_.push_back(
            {launcher_->uses_workers ? members_.front().node : ranks::name_of_this_host()});
}

void TaskRun::begin() {
    Roster& roster = table_.hub.roster();
    std::vector<std::string> nodes;
    // A launcher that has its own way to the nodes needs no worker on them.
    for (const Member& member :
         std::span{members_}.subspan(launcher_ && !launcher_->uses_workers ? size() : 0))
        if (awaited_.insert(key_of_node(member.node)).second)
            nodes.push_back(member.node);
    roster.need(nodes);
    for (const std::string& name : nodes) {
        const WorkerNode& node = roster.at(name);
        const bool is_coming = node.state == NodeState::starting ||
                               (node.state == NodeState::silent && !callbacks_.can_avoid(name));
        if (node.state != NodeState::up && !is_coming)
            return callbacks_.on_node_unusable(name, node.why);
        if (node.state == NodeState::up && Clock::now() - node.last_heard < recently) {
            awaited_.erase(key_of_node(name));
            continue;
        }
        table_.awaiting_.emplace(key_of_node(name), id_);
        if (node.state == NodeState::up)
            roster.ask_for_sign_of_life(name);
    }
    if (awaited_.empty())
        start();
}

void TaskRun::note_change(const WorkerNode& node) {
    const std::string key = key_of_node(node.name);
    if (has_started_) {
        if (is_giving_way(node))
            submitter_.send(wire::NodeLeaving{task_.task, node.name});
        else if (node.state != NodeState::up && node.state != NodeState::silent)
            note_loss(node);
    } else if (node.state == NodeState::up) {
        if (awaited_.erase(key) > 0 && awaited_.empty())
            start();
    } else if (node.state == NodeState::silent && !callbacks_.can_avoid(node.name)) {
        if (awaited_.contains(key))
            table_.awaiting_.emplace(key, id_);
    } else if (std::ranges::any_of(members_, [&](const Member& member) {
                   return key_of_node(member.node) == key;
               })) {
        callbacks_.on_node_unusable(node.name, node.why);
    }
}

bool TaskRun::is_giving_way(const WorkerNode& node) const {
    return task_.options.gives_way && has_started_ && node.is_borrowed &&
           node.state == NodeState::leaving &&
           std::ranges::any_of(members_, [&](const Member& member) {
               return member.state == Member::State::running &&
                      key_of_node(member.node) == key_of_node(node.name);
           });
}

void TaskRun::start() {
    std::map<wire::PeerId, std::vector<wire::RankSlot>> by_worker;
    for (RankNumber rank = launcher_ ? size() : 0; rank < std::ssize(members_); ++rank) {
        members_[rank].peer = table_.hub.roster().at(members_[rank].node).peer;
        by_worker[members_[rank].peer].push_back(rank < size() ? slots_[rank]
                                                               : wire::RankSlot{rank});
    }
    for (auto& [peer, slots] : by_worker) {
        wire::StartRanks order = order_for(slots);
        if (launcher_) {
            order.inherited.environment = std::move(launcher_->environment);
            order.programs = {{.command = std::move(launcher_->command),
                               .directory = task_.programs.front().directory}};
            order.options = {.mode = wire::Mode::launcher,
                             .merges_streams = task_.options.merges_streams};
        }
        // If others have started, the roster will report this node as lost.
        if (!router_.send(peer, std::move(order)) && !has_started_)
            return callbacks_.on_node_unusable(members_[slots.front().rank].node,
                                               "its worker has died");
        has_started_ = true;
        for (const wire::RankSlot& slot : slots)
            members_[slot.rank].state = Member::State::running;
        if (task_.options.mode == wire::Mode::forked_call)
            submitter_.keepers.insert(peer);
    }
    has_started_ = true;
    wire::Started started{task_.task};
    for (const Member& member : std::span{members_}.first(size()))
        started.nodes.push_back(member.node);
    if (launcher_ && launcher_->is_to_be_spawned)
        started.to_spawn = launcher_->command;
    callbacks_.on_start(std::move(started));
}

wire::StartRanks TaskRun::order_for(std::vector<wire::RankSlot> slots) const {
    return {id_,          submitter_.id, submitter_.inherited, table_.hub.roster().node_variables(),
            allocation_,  size(),        task_.programs,       std::move(slots),
            task_.options};
}

void TaskRun::attach(wire::PeerId peer, RankNumber rank) {
    if (rank < 0 || rank >= size() || members_[rank].state != Member::State::not_started) {
        router_.send(peer, wire::Dismiss{});
        return;
    }
    members_[rank].state = Member::State::running;
    members_[rank].peer = peer;
    router_.send(peer, order_for({slots_[rank]}));
}

TaskRun::Member* TaskRun::running(RankNumber rank) {
    const bool runs =
        rank >= 0 && rank < std::ssize(members_) && members_[rank].state == Member::State::running;
    return runs ? &members_[rank] : nullptr;
}

void TaskRun::forward(wire::Message& message) {
    wire::handle(
        message,
        [&](wire::Output& output) {
            // The launcher's complaints about ends that allot has reported already.
            if (is_winding_up_ && outcome_.result().exit_code() != 0)
                return;
            output.task = task_.task;
            submitter_.send(message);
        },
        [&](wire::InputWanted& wanted) {
            submitter_.send(wire::InputWanted{task_.task, wanted.rank, wanted.piece});
        });
}

void TaskRun::take_from_submitter(wire::Message& message) {
    const auto to_rank = [&](auto& order) {
        order.task = id_;
        if (const Member* member = running(order.rank))
            router_.send(member->peer, message);
    };
    wire::handle(
        message, [&](wire::Input& input) { to_rank(input); },
        [&](wire::Resume& resume) { to_rank(resume); },
        [&](wire::SendSignal& signal) {
            std::set<wire::PeerId> peers;
            for (RankNumber rank = 0; rank < size(); ++rank)
                if (running(rank) != nullptr && peers.insert(members_[rank].peer).second)
                    router_.send(members_[rank].peer,
                                 wire::SendSignal{id_, signal.number, signal.to_group});
            // Ranks that their launcher has yet to start would never hear of it.
            if (signal.number != SIGUSR1 && signal.number != SIGUSR2 &&
                std::ranges::count(members_, Member::State::not_started, &Member::state) > 0)
                stop(grace_after_failure, "it got a signal while it was starting");
        });
}

void TaskRun::stop(Seconds grace, const std::string& reason, const IdSet& ranks) {
    if (!has_started_)
        return callbacks_.on_end({.stopped = reason});
    tell_to_stop(grace, reason, ranks);
    conclude();
}

void TaskRun::tell_to_stop(Seconds grace, const std::string& reason, const IdSet& ranks) {
    const auto is_named = [&](RankNumber rank) { return ranks.empty() || ranks.contains(rank); };
    bool others_run_on = false;
    for (RankNumber rank = 0; rank < size(); ++rank)
        others_run_on |= running(rank) != nullptr && !members_[rank].stop_reason && !is_named(rank);
    std::map<wire::PeerId, std::vector<RankNumber>> by_worker;
    for (RankNumber rank = 0; rank < size(); ++rank) {
        Member& member = members_[rank];
        if (!is_named(rank) || member.state == Member::State::ended)
            continue;
        if (member.state == Member::State::not_started) {
            outcome_.add_stopped({}, reason);
            mark_ended(rank);
            continue;
        }
        if (!member.stop_reason) {
            member.stop_reason = reason;
            member.others_ran_on = others_run_on;
        }
        by_worker[member.peer].push_back(rank);
    }
    for (auto& [peer, named] : by_worker)
        router_.send(peer, wire::StopTask{id_, grace.count(), "", std::move(named)});
}

void TaskRun::note_loss(const WorkerNode& node) {
    const std::string key = key_of_node(node.name);
    const std::string reason = fmt::format("it lost {}: {}", node.name, node.why);
    bool is_hit = false;
    for (RankNumber rank = 0; rank < std::ssize(members_); ++rank) {
        const Member& member = members_[rank];
        if (member.state == Member::State::ended || key_of_node(member.node) != key ||
            (rank == size() && ranks_left_ == 0 && node.state == NodeState::leaving))
            continue;
        // A node's worker that leaves ends its own ranks, and says how.
        if (node.state == NodeState::leaving && !launcher_ && !task_.options.gives_way)
            continue;
        is_hit = may_have_run_ = true;
        if (rank < size() || ranks_left_ > 0)
            outcome_.add_lost(node.state == NodeState::leaving ? process::Exit{} : killed, reason);
        if (node.state != NodeState::leaving)
            mark_ended(rank);
        else if (rank < size())
            router_.send(member.peer, wire::Leave{});
    }
    if (is_hit)
        stop(grace_after_failure, "");
}

void TaskRun::end_member(const wire::RankEnded& ended) {
    const Member* member = running(ended.rank);
    if (member == nullptr)
        return;
    if (ended.cause == EndedBy::refusal)
        refusal_ = {member->node, "its worker is leaving"};
    else
        may_have_run_ = true;
    mark_ended(ended.rank);
    if (ended.rank == size())
        end_launcher(ended);
    else
        judge(*member, ended);
    const bool is_expected =
        ended.cause == EndedBy::order || (ended.cause == EndedBy::itself && ended.exit.code == 0);
    if (!is_expected)
        tell_to_stop(grace_after_failure, "", {});
    conclude();
}

void TaskRun::judge(const Member& member, const wire::RankEnded& ended) {
    process::Exit exit = ended.exit;
    outcome_.add_use(exit.use);
    if (!exit.error.empty() && !ranks::is_this_host(member.node))
        exit.error = fmt::format("on {}: {}", member.node, exit.error);
    if (exit.exceeded_memory)
        outcome_.add_stopped(exit, fmt::format("it used more than its {} MiB of memory",
                                               slots_[ended.rank].memory_mib));
    else if (ended.cause == EndedBy::itself)
        outcome_.add(exit);
    else if (ended.cause == EndedBy::time_limit)
        outcome_.add_stopped(exit, wire::time_is_up);
    else if (ended.cause == EndedBy::order || (launcher_ && member.stop_reason))
        outcome_.add_stopped(exit, member.stop_reason.value_or("its worker was dismissed"),
                             member.others_ran_on);
    else if (launcher_)
        outcome_.add_ended_by_launcher(exit);
    else
        outcome_.add_lost(
            exit,
            fmt::format("it lost {}: its worker got SIGTERM, as when its job ends", member.node));
}

void TaskRun::end_launcher(const wire::RankEnded& ended) {
    if (ended.cause == EndedBy::itself)
        outcome_.add_launcher(ended.exit);
    if (ranks_left_ > 0) {
        outcome_.add_ended_by_launcher({});
        tell_to_stop(grace_after_failure, "", {});
    }
}

void TaskRun::mark_ended(RankNumber rank) {
    members_[rank].state = Member::State::ended;
    if (rank == size())
        return;
    --ranks_left_;
    just_ended_.add(rank);
}

void TaskRun::conclude() {
    const IdSet ended = std::exchange(just_ended_, {});
    if (ranks_left_ > 0) {
        // A refused run may yet go back to the queue, with its step whole.
        if (!ended.empty() && !refusal_)
            callbacks_.on_ranks_ended(ended);
        return;
    }
    if (launcher_ && !std::exchange(is_winding_up_, true)) {
        for (const Member& member : std::span{members_}.first(size()))
            router_.send(member.peer, wire::Dismiss{});
        launcher_overdue_.emplace(table_.hub.loop(), [this] {
            router_.send(members_.back().peer, wire::StopTask{id_, 2, "", {size()}});
        });
        launcher_overdue_->set(time_to_wind_up);
    }
    if (running(size()) != nullptr)
        return;
    if (refusal_ && !may_have_run_)
        return callbacks_.on_node_unusable(refusal_->first, refusal_->second);
    callbacks_.on_end(outcome_.result());
}

} // namespace allot::dispatch
