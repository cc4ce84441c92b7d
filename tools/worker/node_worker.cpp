#include "tools/worker/node_worker.hpp"

#include "tools/process/child.hpp"

#include <csignal>

namespace allot::worker {
namespace {

using namespace std::chrono_literals;
using events::Seconds;
using wire::EndedBy;
using Kind = process::Order::Kind;

constexpr auto grace_at_time_limit = 10s;
/// For a dispatcher that runs, to stop a rank whose grant is over or to answer a Ping.
constexpr auto time_to_answer = 3s;
/// Slurm signals a job's processes one by one, and ranks before their worker. It takes this long at
/// most, and sends SIGCONT to all before it sends SIGTERM.
constexpr auto time_to_signal_all = 250ms;
/// A warning that comes by two ways, as from Slurm and from mpirun, is passed on once.
constexpr auto same_warning = 1s;

std::vector<int> with(std::vector<int> descriptors, int another) {
    descriptors.push_back(another);
    return descriptors;
}

} // namespace

NodeWorker::ActiveRank::ActiveRank(NodeWorker& worker, RankKey key)
    : limit(worker.loop_, [&worker, key] { worker.check_limit(key); }),
      kill(worker.loop_,
           [this] {
               if (process != nullptr)
                   process->send({Kind::kill});
           }),
      report(worker.loop_, [&worker, key] { worker.report(key); }) {}

NodeWorker::NodeWorker(WorkerSettings settings)
    : settings_(std::move(settings)),
      signals_(loop_,
               {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGCONT, SIGXCPU, SIGURG, SIGPIPE},
               [this](const signalfd_siginfo& signal) {
                   on_signal(static_cast<int>(signal.ssi_signo));
               }),
      uplink_(loop_, settings_.contact, settings_.patience,
              {[this](wire::Message& message) { obey(message); },
               [this](bool was_silent) { on_disconnection(was_silent); }}),
      stock_(loop_, settings_.has_launcher, with(settings_.held, uplink_.descriptor()),
             {[this](const wire::Message& message) {
                  const auto* wanted = std::get_if<wire::InputWanted>(&message);
                  if (wanted == nullptr || !pieces_.want({wanted->task, wanted->rank}))
                      uplink_.send(message);
              },
              [this](RankProcess& process, process::Exit exit) {
                  on_end(process, std::move(exit), true);
              },
              [this](RankProcess& process, process::Exit exit) {
                  on_end(process, std::move(exit), false);
              }}),
      pieces_(loop_, {[this](const wire::InputWanted& wanted) { uplink_.send(wanted); },
                      [this](const wire::Input& input) { give_input(input); }}),
      relay_(loop_, [this] { relay_warnings(); }) {}

NodeWorker::Ending NodeWorker::run(const wire::Message& hello) {
    uplink_.send(hello);
    loop_.run();
    return *ending_;
}

void NodeWorker::obey(wire::Message& message) {
    wire::handle(
        message,
        [&](wire::StartRanks& order) {
            signals_.poll();
            for (const wire::RankSlot& slot : order.ranks)
                start(order, slot);
        },
        [&](wire::Input& input) {
            if (!pieces_.take(input))
                give_input(input);
        },
        [&](wire::Resume& order) {
            if (ActiveRank* rank = find_running({order.task, order.rank}))
                rank->process->resume();
        },
        [&](wire::SendSignal& order) {
            for (auto at = ranks_.lower_bound({order.task, 0});
                 at != ranks_.end() && at->first.first == order.task; ++at)
                if (const ActiveRank& rank = at->second;
                    rank.process != nullptr && rank.mode != wire::Mode::launcher)
                    rank.process->send(
                        {order.to_group ? Kind::signal_group : Kind::signal, order.number});
        },
        [&](wire::StopTask& order) {
            for (const wire::RankNumber number : order.ranks)
                if (ActiveRank* rank = find_running({order.task, number}))
                    stop(*rank, EndedBy::order, Seconds{order.grace});
        },
        [&](wire::Forget& order) { stock_.forget(order.submitter); },
        [&](wire::JobWarning& warning) { on_signal(warning.signal); },
        [&](wire::Leave&) { begin_to_leave(); },
        [&](wire::Dismiss&) {
            ending_ = is_terminated_ ? Ending::terminated : Ending::in_order;
            is_released_ = true;
            for (auto& [key, rank] : ranks_)
                stop(rank, EndedBy::order, 0s);
            leave_if_done();
        });
}

void NodeWorker::give_input(const wire::Input& input) {
    if (ActiveRank* rank = find_running({input.task, input.rank}))
        rank->process->take_input(input);
}

void NodeWorker::start(const wire::StartRanks& order, const wire::RankSlot& slot) {
    const RankKey key{order.task, slot.rank};
    const wire::RunOptions& options = order.options;
    if (ending_ && options.mode != wire::Mode::end_of_calls)
        return uplink_.send(wire::RankEnded{order.task, slot.rank, {}, EndedBy::refusal});
    ActiveRank& rank = ranks_.try_emplace(key, *this, key).first->second;
    rank.mode = options.mode;
    rank.gives_way = options.gives_way;
    try {
        rank.process = stock_.take(order, slot);
    } catch (const std::exception& error) {
        rank.exit = {.code = process::cannot_execute, .error = error.what()};
    }
    if (rank.process == nullptr)
        return report(key);
    pieces_.begin(key, options.pieces, rank.process->is_new());
    rank.process->serve(order, slot.rank);
    if (options.time_limit > 0) {
        rank.limit.set(Seconds{options.time_limit});
    } else if (options.expiry > 0) {
        rank.limit_kind = ActiveRank::Limit::grants;
        rank.limit.set(Seconds{options.expiry} + time_to_answer);
    }
}

/// A grant may have been extended, so its end is for the dispatcher to enforce if that runs.
void NodeWorker::check_limit(RankKey key) {
    using enum ActiveRank::Limit;
    ActiveRank& rank = ranks_.at(key);
    if (rank.limit_kind == grants) {
        rank.limit_kind = grants_asked_about;
        uplink_.send(wire::Ping{});
        rank.limit.set(time_to_answer);
    } else if (rank.limit_kind == own || uplink_.silence() > time_to_answer + 100ms) {
        stop(rank, EndedBy::time_limit, grace_at_time_limit);
    }
}

void NodeWorker::stop(ActiveRank& rank, EndedBy cause, Seconds grace) {
    if (rank.process == nullptr)
        return;
    if (rank.cause == EndedBy::itself)
        rank.cause = cause;
    if (!std::exchange(rank.is_told_to_end, true) && grace > 0s)
        rank.process->send({Kind::terminate});
    // When a job ends, so do its submitters, and their stops must not take the ranks' time away.
    const bool is_protected =
        is_terminated_ && cause != EndedBy::termination && rank.mode != wire::Mode::launcher;
    const auto kill_time = Clock::now() + std::chrono::duration_cast<Clock::duration>(grace);
    if (cause == EndedBy::termination || (!is_protected && kill_time < rank.kill_time)) {
        rank.kill_time = kill_time;
        rank.kill.set(grace);
    }
}

NodeWorker::ActiveRank* NodeWorker::find_running(RankKey key) {
    const auto found = ranks_.find(key);
    return found != ranks_.end() && found->second.process != nullptr ? &found->second : nullptr;
}

void NodeWorker::on_signal(int number) {
    const Clock::time_point now = Clock::now();
    if (number == SIGTERM) {
        begin_to_leave();
    } else if (number == SIGCONT) {
        last_continued_ = now;
    } else if (number != SIGPIPE && now - last_relayed_[number] > same_warning) {
        last_relayed_[number] = now;
        warnings_.push_back(number);
        uplink_.send(wire::JobWarning{number});
        relay_.set(time_to_signal_all);
    }
}

void NodeWorker::relay_warnings() {
    for (const int number : std::exchange(warnings_, {}))
        for (const auto& [key, rank] : ranks_)
            if (rank.process != nullptr)
                rank.process->send(
                    {rank.mode == wire::Mode::daemon ? Kind::relay_to_group : Kind::relay, number});
}

void NodeWorker::begin_to_leave() {
    if (std::exchange(is_terminated_, true))
        return;
    uplink_.send(wire::Leave{});
    ending_ = ending_.value_or(Ending::terminated);
    for (auto& [key, rank] : ranks_) {
        // mpirun would kill its ranks within a second. The dispatcher ends those, and then mpirun.
        if (rank.mode == wire::Mode::launcher)
            continue;
        if (rank.process == nullptr && rank.cause == EndedBy::itself)
            rank.cause = EndedBy::termination;
        if (rank.gives_way)
            rank.kill.set(settings_.kill_wait);
        else
            stop(rank, EndedBy::termination, settings_.kill_wait);
    }
    leave_if_done();
}

void NodeWorker::on_disconnection(bool was_silent) {
    is_released_ = true;
    if (!ending_)
        ending_ = was_silent ? Ending::dispatcher_silent : Ending::dispatcher_gone;
    for (auto& [key, rank] : ranks_)
        stop(rank, EndedBy::order, settings_.patience.last_grace());
    leave_if_done();
}

void NodeWorker::on_end(RankProcess& process, process::Exit exit, bool has_exited) {
    const RankKey key{process.task(), process.rank()};
    ActiveRank* rank = find_running(key);
    if (rank != nullptr && !has_exited && rank->is_told_to_end)
        return process.send({Kind::kill});
    if (rank != nullptr)
        process.finish_serving();
    if (has_exited)
        stock_.discard(process);
    else if (rank != nullptr)
        stock_.keep(process);
    if (rank == nullptr)
        return;
    signals_.poll();
    rank->process = nullptr;
    rank->exit = std::move(exit);
    const bool was_killed = rank->exit.code == 128 + SIGKILL || rank->exit.code == 128 + SIGTERM;
    const bool may_be_the_jobs_end =
        was_killed || Clock::now() - last_continued_ < 4 * time_to_signal_all;
    if (rank->cause == EndedBy::itself && !rank->exit.exceeded_memory && may_be_the_jobs_end)
        rank->report.set(time_to_signal_all);
    else
        report(key);
}

void NodeWorker::report(RankKey key) {
    const auto ended = ranks_.extract(key);
    pieces_.end(key);
    const ActiveRank& rank = ended.mapped();
    uplink_.send(wire::RankEnded{key.first, key.second, rank.exit, rank.cause});
    exit_code_ = rank.exit.code;
    // A launcher that saw any other end would kill the other ranks, with no grace period.
    if (settings_.has_launcher && exit_code_ == 0 && rank.cause == EndedBy::itself)
        ending_ = Ending::in_order;
    leave_if_done();
}

/// A connection that is closed with data unread is reset, and its last messages may be lost.
void NodeWorker::leave_if_done() {
    if (ending_ && ranks_.empty() && is_released_)
        loop_.stop();
    else if (ending_ && ranks_.empty())
        uplink_.send(wire::Dismiss{});
}

} // namespace allot::worker
