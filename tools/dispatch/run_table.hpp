#pragma once

#include "tools/dispatch/hub.hpp"

#include <unordered_map>

namespace allot::dispatch {

class TaskRun;

/// Takes what workers say, and what becomes of nodes, to the runs that it concerns.
class RunTable {
public:
    explicit RunTable(Hub& owner) : hub(owner) {}

    void take(wire::PeerId peer, wire::Message& message);
    void note_end(wire::PeerId peer);
    void note_change(const WorkerNode& node);
    /// Whether any run is making way for the node to leave.
    bool is_giving_way(const WorkerNode& node) const;

    Hub& hub;

private:
    friend class TaskRun;

    TaskRun* find(wire::TaskId id) const;

    wire::TaskId last_ = 0;
    std::unordered_map<wire::TaskId, TaskRun*> runs_;
    std::unordered_multimap<std::string, wire::TaskId> awaiting_; ///< by key_of_node
    std::unordered_map<wire::PeerId, std::pair<wire::TaskId, wire::RankNumber>> rank_workers_;
};

} // namespace allot::dispatch
