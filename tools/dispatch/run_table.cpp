#include "tools/dispatch/run_table.hpp"

#include "tools/dispatch/run.hpp"

#include <algorithm>
#include <csignal>

namespace allot::dispatch {

TaskRun* RunTable::find(wire::TaskId id) const {
    const auto found = runs_.find(id);
    return found == runs_.end() ? nullptr : found->second;
}

void RunTable::take(wire::PeerId peer, wire::Message& message) {
    const auto forward = [&](wire::TaskId id) {
        if (TaskRun* run = find(id))
            run->forward(message);
    };
    wire::handle(
        message, [&](wire::Output& output) { forward(output.task); },
        [&](wire::InputWanted& wanted) { forward(wanted.task); },
        [&](wire::RankEnded& ended) {
            if (TaskRun* run = find(ended.task))
                run->end_member(ended);
        },
        [&](wire::RankHello& hello) {
            rank_workers_[peer] = {hello.task, hello.rank};
            if (TaskRun* run = find(hello.task))
                run->attach(peer, hello.rank);
            else
                hub.router().send(peer, wire::Dismiss{});
        });
}

void RunTable::note_end(wire::PeerId peer) {
    const auto worker = rank_workers_.extract(peer);
    if (!worker)
        return;
    const auto [id, rank] = worker.mapped();
    if (TaskRun* run = find(id);
        run != nullptr && run->running(rank) != nullptr && run->running(rank)->peer == peer)
        run->end_member({id, rank, {128 + SIGKILL, SIGKILL}, wire::EndedBy::termination});
}

bool RunTable::is_giving_way(const WorkerNode& node) const {
    return std::ranges::any_of(runs_, [&](auto& run) { return run.second->is_giving_way(node); });
}

/// A node that answers concerns only those who wait for it. That is common, and the rest is rare.
void RunTable::note_change(const WorkerNode& node) {
    std::set<wire::TaskId> concerned;
    const auto [first, last] = awaiting_.equal_range(key_of_node(node.name));
    for (auto entry = first; entry != last; ++entry)
        concerned.insert(entry->second);
    awaiting_.erase(first, last);
    if (node.state != WorkerNode::State::up)
        for (const auto& [id, run] : runs_)
            concerned.insert(id);
    for (const wire::TaskId id : concerned)
        if (TaskRun* run = find(id))
            run->note_change(node);
}

} // namespace allot::dispatch
