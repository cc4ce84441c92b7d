#pragma once

#include "tools/dispatch/scheduler_link.hpp"
#include "tools/wire/messages.hpp"

#include <deque>

namespace allot::dispatch {

/// What `allot history` shows of a running server: its latest tasks, and the nodes that it had.
class TaskLog {
public:
    TaskLog(events::Loop& loop, SchedulerLink& scheduler)
        : scheduler_(scheduler), look_(loop, [this] { look_at_nodes(); }) {}

    /// Takes the record out of a task's last message, if that has one.
    void add(wire::Message& last);
    /// From now on.
    void follow_capacity();
    /// As of now. Nothing until the scheduler has first answered.
    std::optional<wire::Capacity> capacity() const;
    void send_all(const std::function<void(const wire::Message&)>& send) const;

    std::function<void(const wire::Capacity&)> on_capacity;

private:
    void look_at_nodes();
    void take_inventory(const std::string& json, double time);

    SchedulerLink& scheduler_;
    events::Alarm look_;
    bool is_following_ = false;
    std::vector<wire::Capacity> capacities_;
    std::deque<wire::TaskRecord> records_;
};

} // namespace allot::dispatch
