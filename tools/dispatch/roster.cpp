#include "tools/dispatch/roster.hpp"

#include "matcher/text/duration.hpp"
#include "tools/batch/system.hpp"
#include "tools/batch/variables.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::dispatch {
namespace {

using namespace std::chrono_literals;
using State = WorkerNode::State;

/// Each try costs a job step, of which a job has only so many.
constexpr process::Backoff::Pause pause_if_never_up = 1min;

} // namespace

Roster::Roster(events::Loop& loop, wire::Router& router, wire::Patience patience, Warn warn)
    : loop_(loop), router_(router), patience_(patience), warn_(std::move(warn)),
      beat_(loop, [this] { count_beat(); }), restart_(loop, [this] { restart_due(); }) {}

Roster::~Roster() {
    for (const auto& [peer, entry] : by_peer_)
        router_.send(peer, wire::Dismiss{});
    for (auto& [number, launching] : launches_)
        if (launching.launcher->is_complete())
            launching.launcher->finish();
}

Roster::Entry& Roster::entry_for(const std::string& node) {
    Entry& entry = entries_[key_of_node(node)];
    if (entry.node.name.empty())
        entry.node.name = node;
    return entry;
}

std::uint64_t Roster::launch(batch::WorkerLaunch launch, batch::WorkerOwner owner,
                             OnReports on_done) {
    if (!launch.is_local)
        router_.open_to_network();
    const std::uint64_t number = ++last_launch_;
    auto launcher = std::make_unique<RunningLaunch>(
        loop_, std::move(launch),
        RunningLaunch::Settings{number, router_.contact(), patience_, bool(on_done), held},
        RunningLaunch::Callbacks{warn_,
                                 [this, number](const std::string& why) { fail(number, why); }});
    launches_[number] = {std::move(launcher), std::move(owner), std::move(on_done)};
    return number;
}

void Roster::abandon(std::uint64_t launch) {
    launches_.erase(launch);
}

void Roster::need(const std::vector<std::string>& nodes) {
    std::vector<std::string> wanted;
    for (const std::string& name : nodes) {
        Entry& entry = entry_for(name);
        if (entry.node.state == State::absent ||
            (!entry.node.was_up && entry.next_start <= Clock::now())) {
            entry.node.state = State::starting;
            entry.next_start = Clock::time_point::max();
            wanted.push_back(name);
        }
    }
    if (!wanted.empty())
        loop_.post([this, wanted] { start_on(wanted); });
}

void Roster::start_on(const std::vector<std::string>& nodes) {
    std::array<std::vector<std::string>, 2> here_and_elsewhere;
    for (const std::string& node : nodes)
        here_and_elsewhere[ranks::is_this_host(node) ? 0 : 1].push_back(node);
    for (const std::vector<std::string>& some : here_and_elsewhere) {
        try {
            if (!some.empty())
                for (batch::WorkerLaunch& one : batch::launch_workers_on(some))
                    launch(std::move(one), {}, {});
        } catch (const std::runtime_error& error) {
            for (const std::string& node : some)
                lose(entry_for(node), error.what());
        }
    }
}

void Roster::admit(wire::PeerId peer, const wire::NodeHello& hello) {
    const auto found = launches_.find(hello.launch);
    if (found == launches_.end()) {
        router_.send(peer, wire::Dismiss{});
        return;
    }
    auto& [launcher, owner, on_done, reports] = found->second;
    const batch::WorkerLaunch& launch = launcher->launch();
    Entry& entry = entry_for(launcher->admit(hello));
    if (!hello.report.empty())
        reports.insert_or_assign(hello.node, batch::parse_report(hello.report));
    const bool stays = !launch.nodes.empty() && entry.node.peer == 0;
    if (stays) {
        learn_variables(launch, hello.environment);
        if (owner.losses)
            entry.owner = owner;
        entry.node.is_borrowed = entry.owner.is_borrower;
        entry.node.peer = peer;
        entry.node.was_up = true;
        entry.node.last_heard = Clock::now();
        entry.silent_beats = 0;
        entry.next_start = Clock::time_point::max();
        by_peer_[peer] = &entry;
        if (!beat_.is_set())
            beat_.set(patience_.beat());
    } else {
        router_.send(peer, wire::Dismiss{});
    }
    if (launcher->is_complete()) {
        if (const auto tell = std::exchange(on_done, {}))
            tell(std::move(reports), "");
        if (launch.is_killed_once_they_run)
            launches_.erase(found);
    }
    if (stays)
        set_state(entry, State::up);
}

void Roster::learn_variables(const batch::WorkerLaunch& launch, const process::Words& environment) {
    const auto learn = [this](const std::string& name) {
        if (std::ranges::count(node_variables_, name) == 0)
            node_variables_.push_back(name);
    };
    if (!launch.passes_environment) {
        learn("TMPDIR");
        learn("HOSTNAME");
        return;
    }
    const std::set<std::string_view> given(launch.environment.begin(), launch.environment.end());
    for (const std::string& entry : environment)
        if (!given.contains(entry) && batch::describes_the_node(entry))
            learn(entry.substr(0, entry.find('=')));
}

void Roster::fail(std::uint64_t launch, const std::string& why) {
    auto& [launcher, owner, on_done, reports] = launches_.at(launch);
    const bool only_reports = launcher->launch().nodes.empty();
    const std::vector<std::string> missing = launcher->take_missing();
    const std::string error =
        only_reports && launcher->has_ended() && launcher->exit_code() == 0 ? "" : why;
    if (const auto tell = std::exchange(on_done, {}))
        tell(std::move(reports), error);
    if (launcher->has_ended() || launcher->launch().is_killed_once_they_run ||
        missing.size() == launcher->launch().nodes.size())
        launches_.erase(launch);
    for (const std::string& node : missing)
        if (Entry& entry = entry_for(node);
            entry.node.state == State::starting || entry.node.state == State::down)
            lose(entry, error);
}

void Roster::note_message(wire::PeerId peer, wire::Message& message) {
    if (const auto* hello = std::get_if<wire::NodeHello>(&message))
        admit(peer, *hello);
    const auto found = by_peer_.find(peer);
    if (found == by_peer_.end())
        return;
    Entry& entry = *found->second;
    entry.node.last_heard = Clock::now();
    entry.silent_beats = 0;
    // Further jobs end with the first, so their work needs the notice that it gets.
    if ((std::holds_alternative<wire::Leave>(message) ||
         std::holds_alternative<wire::JobWarning>(message)) &&
        ranks::is_this_host(entry.node.name))
        for (const auto& [other, borrowed] : by_peer_)
            if (borrowed->owner.is_borrower && other != peer)
                router_.send(other, message);
    const bool was_asked = std::exchange(entry.is_asked, false);
    if (std::holds_alternative<wire::Leave>(message) && entry.node.state != State::leaving) {
        set_state(entry, State::leaving, "its worker got SIGTERM, as when its job ends");
    } else if (entry.node.state == State::silent || (was_asked && entry.node.state == State::up)) {
        set_state(entry, State::up);
    }
}

void Roster::note_end(wire::PeerId peer) {
    if (const auto found = by_peer_.find(peer); found != by_peer_.end()) {
        const WorkerNode& node = found->second->node;
        lose(*found->second, node.state == State::leaving ? node.why : "its worker has died");
    }
}

void Roster::ask_for_sign_of_life(const std::string& node) {
    if (Entry& entry = entry_for(node); !std::exchange(entry.is_asked, true))
        router_.send(entry.node.peer, wire::Ping{});
}

void Roster::dismiss(const std::string& node) {
    Entry& entry = entry_for(node);
    router_.send(entry.node.peer, wire::Dismiss{});
    by_peer_.erase(entry.node.peer);
    entry = {{entry.node.name}};
    set_state(entry, State::absent, "it has left the job");
}

void Roster::set_state(Entry& entry, State state, const std::string& why) {
    entry.node.state = state;
    entry.node.why = std::string{why};
    on_change(entry.node);
    const bool can_go =
        state == State::leaving && entry.node.is_borrowed && !is_giving_way(entry.node);
    if (entry.owner.losses && (state == State::down || can_go))
        entry.owner.losses->add(entry.node.name);
}

void Roster::lose(Entry& entry, const std::string& why) {
    const bool was_running = entry.node.peer != 0;
    router_.send(entry.node.peer, wire::Dismiss{});
    by_peer_.erase(std::exchange(entry.node.peer, 0));
    // Ranks that srun has started outlast the node's worker.
    if (entry.node.state == State::leaving && is_giving_way(entry.node))
        return restart_.set(1s);
    if (was_running && entry.node.state != State::leaving && !entry.owner.is_borrower)
        warn_(fmt::format("{} is set aside: {}", entry.node.name, why));
    if (was_running)
        entry.pauses.reset();
    const auto pause = entry.pauses.next();
    if (!entry.owner.is_borrower)
        entry.next_start = Clock::now() + (entry.node.was_up ? pause : pause_if_never_up);
    if (entry.node.was_up && !restart_.is_set())
        restart_.set(1s);
    set_state(entry, State::down, why);
}

/// Beats are counted, and not time, so that this process can be suspended and lose no worker.
void Roster::count_beat() {
    std::vector<Entry*> lost;
    for (const auto& [peer, entry] : by_peer_) {
        const events::Seconds silence = entry->silent_beats++ * patience_.beat();
        if (silence >= patience_.lost)
            lost.push_back(entry);
        else if (silence >= patience_.set_aside() && entry->node.state == State::up)
            set_state(*entry, State::silent, "its worker does not answer");
    }
    for (Entry* entry : lost)
        lose(*entry, "its worker has not answered for " + format_duration(patience_.lost.count()));
    if (!by_peer_.empty())
        beat_.set(patience_.beat());
}

void Roster::restart_due() {
    std::vector<std::string> due;
    for (auto& [key, entry] : entries_) {
        if (entry.node.state == State::leaving && entry.node.peer == 0)
            lose(entry, entry.node.why);
        if (!entry.node.was_up || entry.next_start == Clock::time_point::max())
            continue;
        if (entry.next_start > Clock::now()) {
            restart_.set(1s);
            continue;
        }
        entry.next_start = Clock::time_point::max();
        due.push_back(entry.node.name);
    }
    // One at a time, since a node that is still down would fail a launch for all.
    for (const std::string& node : due)
        start_on({node});
}

} // namespace allot::dispatch
