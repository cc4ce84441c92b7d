#pragma once

#include "tools/cli/submit/attempts.hpp"
#include "tools/cli/submit/dispatcher_link.hpp"
#include "tools/cli/submit/output_file.hpp"
#include "tools/cli/submit/request.hpp"
#include "tools/cli/tasks/channel.hpp"
#include "tools/cli/tasks/stored_results.hpp"

namespace allot::cli {

/// Submits an executor's tasks to the dispatcher, and stops them if the executor goes.
class TaskRunner {
public:
    TaskRunner();

    /// Returns when the driver has hung up or the server has gone, and no task is left. `journal`
    /// may be empty.
    int serve(const std::string& server, const std::string& journal);

private:
    /// One that has no outcome yet.
    struct OpenTask {
        RunOrder order;
        Attempts attempts;
        journal::TaskKey key;
        std::optional<OutputFile> file;
        std::vector<wire::Output> for_journal; ///< what the driver has had of this attempt
        std::string write_error;
    };

    void submit(RunOrder order);
    void take(wire::Message& news);
    void note_start(OpenTask& task);
    void take_output(OpenTask& task, wire::Output output);
    void take_outcome(wire::Finished& outcome);
    void conclude(wire::TaskId task, wire::Message news, bool is_its_own);
    void with_file(OpenTask& task, const std::function<void()>& step);
    void fail_to_write(OpenTask& task, const std::string& why);
    void end_all();
    void leave_if_done();

    events::Loop loop_;
    TaskChannel channel_;
    std::optional<DispatcherLink> dispatcher_;
    std::optional<StoredResults> stored_;
    std::map<wire::TaskId, OpenTask> tasks_;
    ProgramFamilies families_;
    const bool merges_streams_;
    bool has_hung_up_ = false;
    bool is_lost_ = false;
};

} // namespace allot::cli
