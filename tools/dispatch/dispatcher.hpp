#pragma once

#include "tools/dispatch/call_pool.hpp"
#include "tools/dispatch/task_log.hpp"

namespace allot::dispatch {

/// Runs submitters' tasks: it asks the scheduler for their slots, has the workers run them, and
/// gives the slots back. It lives on the hub's thread, and acts whether or not a submitter does.
class Dispatcher {
public:
    Dispatcher(Hub& hub, std::unique_ptr<SchedulerLink> scheduler);
    Dispatcher(const Dispatcher&) = delete;
    Dispatcher& operator=(const Dispatcher&) = delete;
    ~Dispatcher();

    /// Fills in the id, which it returns, and the namespace. `send` must not call back.
    std::uint64_t enrol(Submitter submitter);
    void take(std::uint64_t submitter, wire::Message message);
    /// Its tasks are withdrawn or stopped.
    void dismiss(std::uint64_t submitter, events::Seconds grace);

    /// Dismisses all, and tells them that the server has gone.
    void close();
    /// Called when the last submitter has gone, and with it all its processes.
    std::function<void()> on_idle = [] {};

private:
    struct Enrolled {
        Submitter submitter;
        std::map<wire::TaskId, std::unique_ptr<SubmittedTask>> tasks;
        std::map<std::string, std::shared_ptr<CallPool>> pools; ///< by what their calls ask for
        bool is_dismissed = false;
        bool watches_capacity = false;
    };

    void take_from_peer(wire::PeerId peer, wire::Message& message);
    void explain(std::uint64_t submitter, const wire::Explain& question);
    void submit(Enrolled& enrolled, wire::Submit order);
    std::shared_ptr<SlotSource> source_for(Enrolled& enrolled, const wire::Submit& order);
    void tell_of_wait(const std::string& nspace, const std::string& name, const std::string& text);
    void remove_finished();

    Hub& hub_;
    StepGrants grants_;
    RunTable runs_;
    TaskLog log_;
    std::map<std::uint64_t, Enrolled> enrolled_;
    std::unordered_map<wire::PeerId, std::uint64_t> by_peer_;
    std::uint64_t last_id_ = 0;
    bool is_closed_ = false;
    events::Alarm tidy_;
};

/// For another thread: stops every task, waits until all have gone, and destroys the dispatcher.
void close_and_wait(Hub& hub, std::optional<Dispatcher>& dispatcher);

} // namespace allot::dispatch
