#pragma once

#include "tools/dispatch/running_launch.hpp"
#include "tools/process/backoff.hpp"
#include "tools/wire/router.hpp"

#include <unordered_map>

namespace allot::dispatch {

using Clock = std::chrono::steady_clock;
using Warn = std::function<void(const std::string& line)>;

/// What is known of one node's worker.
struct WorkerNode {
    enum class State : std::uint8_t {
        absent,   ///< none is wanted
        starting, ///< for the first time
        up,
        silent,  ///< for a while; its ranks may well be running
        leaving, ///< it has had SIGTERM
        down,    ///< its ranks have gone, or have had the time to
    };

    std::string name;
    State state = State::absent;
    std::string why; ///< it is silent, leaving or down
    wire::PeerId peer = 0;
    bool was_up = false;
    bool is_borrowed = false;
    Clock::time_point last_heard;
};

/// Gets the reports of the nodes' hardware, or else why not all have come.
using OnReports = std::function<void(batch::NodeReports, std::string error)>;

/// Starts one worker on each node, watches over it, and starts another if it is lost.
class Roster {
public:
    Roster(events::Loop& loop, wire::Router& router, wire::Patience patience, Warn warn);
    Roster(const Roster&) = delete;
    Roster& operator=(const Roster&) = delete;
    /// Dismisses every worker.
    ~Roster();

    /// Returns the launch's number.
    std::uint64_t launch(batch::WorkerLaunch launch, batch::WorkerOwner owner, OnReports on_done);
    void abandon(std::uint64_t launch);
    /// Starts workers on those of the nodes that have never had one.
    void need(const std::vector<std::string>& nodes);
    void dismiss(const std::string& node);
    /// Its next message is then reported as a change.
    void ask_for_sign_of_life(const std::string& node);

    const WorkerNode& at(const std::string& node) { return entry_for(node).node; }
    /// The names of the variables that launchers have set for each node.
    const process::Words& node_variables() const { return node_variables_; }

    void note_message(wire::PeerId peer, wire::Message& message);
    void note_end(wire::PeerId peer);

    /// Called when a node's state has changed, and never from `need`.
    std::function<void(const WorkerNode&)> on_change = [](const WorkerNode&) {};
    /// While this holds, a borrowed node that is leaving stays in the cluster.
    std::function<bool(const WorkerNode&)> is_giving_way = [](const WorkerNode&) { return false; };
    /// As RunningLaunch::Settings::held.
    std::optional<int> held;

private:
    struct Entry {
        WorkerNode node;
        batch::WorkerOwner owner;
        int silent_beats = 0;
        bool is_asked = false;
        Clock::time_point next_start = Clock::time_point::max();
        process::Backoff pauses{std::chrono::seconds{1}, std::chrono::minutes{5}};
    };
    struct Launching {
        std::unique_ptr<RunningLaunch> launcher;
        batch::WorkerOwner owner;
        OnReports on_done;
        batch::NodeReports reports;
    };

    Entry& entry_for(const std::string& node);
    void start_on(const std::vector<std::string>& nodes);
    void admit(wire::PeerId peer, const wire::NodeHello& hello);
    void learn_variables(const batch::WorkerLaunch& launch, const process::Words& environment);
    void fail(std::uint64_t launch, const std::string& why);
    void set_state(Entry& entry, WorkerNode::State state, const std::string& why = "");
    void lose(Entry& entry, const std::string& why);
    void count_beat();
    void restart_due();

    events::Loop& loop_;
    wire::Router& router_;
    const wire::Patience patience_;
    const Warn warn_;
    std::unordered_map<std::string, Entry> entries_; ///< by key_of_node
    std::unordered_map<wire::PeerId, Entry*> by_peer_;
    std::map<std::uint64_t, Launching> launches_;
    std::uint64_t last_launch_ = 0;
    process::Words node_variables_;
    events::Alarm beat_;
    events::Alarm restart_;
};

} // namespace allot::dispatch
