#pragma once

#include "tools/cli/submit/dispatcher_link.hpp"
#include "tools/cli/tasks/channel.hpp"
#include "tools/mpi/family.hpp"

namespace allot::cli {

/// Submits an executor's tasks to the dispatcher, and stops them if the executor goes.
class TaskRunner {
public:
    TaskRunner();

    /// Returns when the driver has hung up or the server has gone, and no task is left.
    int serve(const std::string& server);

private:
    void submit(RunOrder order);
    mpi::Family family_of(const std::string& program);
    void take(wire::Message& news);
    void print(const wire::Output& output);
    void end_all();
    void leave_if_done();

    process::Loop loop_;
    TaskChannel channel_;
    std::optional<DispatcherLink> dispatcher_;
    std::map<wire::TaskId, bool> captures_; ///< of each task that has no outcome yet
    std::map<std::string, mpi::Family> mpi_programs_;
    process::Alarm forget_programs_; ///< since a workflow may build them as it goes
    const bool merges_streams_;
    bool has_hung_up_ = false;
    bool is_lost_ = false;
};

} // namespace allot::cli
