#pragma once

#include "tools/batch/system.hpp"
#include "tools/host/plugin.hpp"

#include <thread>

namespace allot::parent {

/// Tells the plugin what has changed about the batch job and its parent: a time limit, or the
/// nodes of a job that can lose some. It asks now and then, and whenever a worker is lost.
class JobWatch {
public:
    struct Subject {
        const batch::System& system;
        const batch::BatchJob* job;     ///< null if the cluster is not the job
        batch::ParentScheduler* parent; ///< may be null
        batch::Workers& workers;
        std::shared_ptr<batch::WorkerLosses> losses;
    };

    /// How long it waits between two looks; nothing for ever. Throws InputError.
    static process::Timeout interval();

    JobWatch(host::Plugin& plugin, Subject subject, process::Timeout interval);
    JobWatch(const JobWatch&) = delete;
    JobWatch& operator=(const JobWatch&) = delete;
    ~JobWatch() { interrupt_.raise(); }

private:
    void look_at_job();
    void look_at_parent();

    host::Plugin& plugin_;
    const Subject subject_;
    batch::Nodes nodes_;
    process::Interrupt interrupt_;
    std::jthread thread_;
};

} // namespace allot::parent
