#pragma once

#include "matcher/read/gather.hpp"
#include "tools/batch/finding.hpp"
#include "tools/batch/parent.hpp"

namespace allot::batch {

/// The batch job that this process runs in.
struct BatchJob {
    std::vector<HostTopology> nodes;  ///< each with the share that the job holds
    double end = 0;                   ///< in seconds since 1970; 0 if it has no limit
    std::string address;              ///< by which its nodes reach this host; empty for its name
    std::vector<NetworkLink> network; ///< of the whole site, each from below to above

    std::string cluster_file() const { return cluster_file_of(nodes, end, network); }
};

/// What may change while a job runs.
struct JobState {
    double end = 0;
    std::optional<Nodes> nodes; ///< where a job can lose some and go on
};

/// A launcher's command up to its program, and its environment.
struct LauncherLine {
    Words command;
    Words environment;
};

/// A batch system. Its calls may block, and throw std::runtime_error. Those that speak of "the job"
/// require that `job_variable` is set.
class System {
public:
    struct Names {
        const char* system;
        const char* job;          ///< for messages
        const char* job_variable; ///< set in its jobs
        const char* submitter;    ///< a command that its login nodes have
        const char* launcher;     ///< of MPI ranks; empty if that is left to mpirun
    };

    explicit constexpr System(Names names) : names_(names) {}
    const Names& names() const { return names_; }

    /// What its user calls the job.
    virtual Words job_ids() const;
    /// Asks the system what the job holds, and a worker on each node for its hardware.
    virtual BatchJob discover(Workers& workers, const WorkerOwner& owner) const = 0;
    virtual JobState look_at_job(const Interrupt& interrupt) const = 0;
    /// `options` are the user's, and `job` may be null. Throws InputError if it lends no nodes.
    virtual std::unique_ptr<ParentScheduler> parent(Workers& workers, const Words& options,
                                                    const BatchJob* job) const;
    /// For `allot doctor`, in a job or outside. With `may_submit` it runs that in a job.
    virtual Findings examine(bool may_submit) const = 0;

    /// For nodes of the job other than this one.
    virtual std::vector<WorkerLaunch> launch_workers(const Words& nodes) const = 0;
    /// For `allot worker` under any launcher in the job.
    virtual Words worker_options() const { return {}; }
    /// Whether Open MPI can start its daemons in the job by itself.
    virtual bool is_known_to_mpirun() const { return true; }
    /// The job's nodes, if its own launcher cannot span them and those of another job.
    virtual Words reach_of_launcher() const { return {}; }
    /// Whether the PMIx server of its own launcher's ranks is beyond a user's reach.
    virtual bool hides_pmix_server() const { return false; }

    // These three are given the user's own line for names().launcher.

    /// Makes it start one task on each of `nodes`, in their order.
    virtual LauncherLine launch_ranks(LauncherLine line, const Words& /*nodes*/) const {
        return line;
    }
    /// Makes it start a worker on each node that it reaches. Nothing if it cannot.
    virtual std::optional<WorkerLaunch> launch_survey(const Words& /*launcher*/) const {
        return {};
    }
    /// Makes it pass on these variables to the ranks, if it `hides_pmix_server`.
    virtual void pass_to_ranks(LauncherLine& /*line*/, const Words& /*names*/) const {}

    // Entries are "NAME=value".

    /// Whether it sets such variables for what it starts.
    virtual bool is_own_variable(std::string_view entry) const = 0;
    /// Whether the entry gives ranks, counts, bindings or node lists, which a task must not
    /// inherit.
    virtual bool describes_ranks(std::string_view entry) const = 0;
    /// Adds what a worker's node says of the job's share. It is called in any job, or none.
    virtual void complete_report(NodeReport& /*report*/) const {}
    /// Keeps what a rank launches by itself on the rank's CPUs, which are by the kernel's numbers.
    virtual void confine_launcher(const IdSet& /*cpus*/, std::int64_t /*cpu_count*/,
                                  Words& /*variables*/) const {}
    /// Has what a rank launches or submits go through allot's scripts, or no longer.
    virtual void intercept_commands(Words& /*environment*/, bool /*intercepts*/) const {}
    /// Tries once to end the job that this process is in, unless the job `unless_running` runs.
    virtual void end_own_job(const std::string& /*unless_running*/) const {}

protected:
    ~System() = default;

private:
    Names names_;
};

// systems.cpp has these.

/// Where one may run inside a job of another, the inner one comes first.
std::span<const System* const> all_systems();
/// The one in whose job this process runs, or null.
const System* system_of_job();
/// The same, but a process that allot started on a slot holds only that slot, and so is in none.
const System* enclosing_system();
/// The one whose launcher this is, or null.
const System* system_of_launcher(const std::string& program);
/// As System::reach_of_launcher, for any launcher's command line, or none.
Words reach_of(const Words& launcher);

/// As System::discover, with advice in what it throws. Returns nothing outside a job.
std::optional<BatchJob> discover_job(Workers& workers, const WorkerOwner& owner = {});

/// Through the batch system that this process runs in, or else through mpirun. `nodes` must be all
/// other nodes, or only this one. Throws std::runtime_error.
std::vector<WorkerLaunch> launch_workers_on(const Words& nodes);

} // namespace allot::batch
