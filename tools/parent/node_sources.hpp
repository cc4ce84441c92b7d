#pragma once

#include "tools/batch/temporary_folder.hpp"
#include "tools/command/command.hpp"
#include "tools/dispatch/hub.hpp"
#include "tools/parent/borrower.hpp"
#include "tools/parent/job_watch.hpp"

namespace allot::parent {

struct Options {
    std::optional<std::int64_t> grow;
    std::optional<std::string> linger;
    /// Without --linger, whether a node that came quickly goes back before its minute is up.
    bool adapts_linger = true;
    std::string server;
    std::vector<std::string> for_parent;

    bool is_given() const { return grow || linger || !server.empty() || !for_parent.empty(); }
};

/// --grow, --linger, --parent and --parent-option.
std::vector<cli::Option> options_for(Options& options);

/// Keeps a plugin's cluster in step with where its nodes come from. The plugin must outlive it.
struct Link {
    std::optional<Borrower> borrower;
    std::optional<JobWatch> watch;
};

/// Where an instance's nodes come from: the batch job that it runs in, and its parent.
class NodeSources {
public:
    /// If `plugin` names no cluster, and this is a batch job, names a file that describes the job.
    /// It may start a thread, so block signals first.
    NodeSources(const Options& options, host::PluginOptions& plugin, Log log);

    /// Call it once the plugin is open, just before the server starts. This object must outlive the
    /// result.
    [[nodiscard]] std::unique_ptr<Link> attach(host::Plugin& plugin);

    /// Whether processes on other hosts will need the server.
    bool spans_hosts() const;
    /// By which they reach this host.
    std::string address() const;
    /// Whether further nodes come as further jobs of the batch system.
    bool grows_by_jobs() const { return grows_by_jobs_; }
    /// It has the workers of the job, and of the further jobs. The first call makes it.
    dispatch::Hub& hub();

private:
    Log log_;
    BorrowingTerms allowance_;
    process::Timeout watch_interval_ = JobWatch::interval();
    /// libpmix 4 listens with select(), so its socket needs a low number, and workers take many.
    std::vector<process::Descriptor> reserved_;
    std::unique_ptr<dispatch::Hub> hub_;
    std::shared_ptr<batch::WorkerLosses> losses_ = std::make_shared<batch::WorkerLosses>();
    std::optional<batch::BatchJob> job_;
    std::optional<batch::TemporaryFolder> folder_;
    std::unique_ptr<batch::ParentScheduler> parent_;
    bool grows_by_jobs_ = false;
    bool starts_empty_ = false;
};

} // namespace allot::parent
