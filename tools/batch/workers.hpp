#pragma once

#include "tools/batch/report.hpp"
#include "tools/batch/subprocess.hpp"

#include <memory>
#include <mutex>
#include <set>

namespace allot::batch {

using Nodes = std::set<std::string>;

std::string hostlist_of(const Nodes& nodes);
Nodes nodes_in(std::string_view hostlist);

/// The path of the `allot` command, by which it is started on other nodes too.
std::string allot_program();

/// A command that starts a worker on each of some nodes.
struct WorkerLaunch {
    /// If there are none, the launcher chooses, and the workers only report their nodes.
    Words nodes;
    Words command; ///< more options of `allot worker` may be appended
    Words environment;
    bool is_local = false; ///< the command is the worker itself
    /// The worker's environment is `environment` and what its node adds.
    bool passes_environment = true;
    /// Or else workers are known by their place in `nodes`, which may have aliases.
    bool knows_node_names = true;
    /// The launcher can pass on no variable at all, and a command line is no place for a key.
    bool needs_contact_file = false;
    /// It would kill all its workers on SIGTERM, or when it loses touch with one of them. Killed
    /// without warning, it leaves them running.
    bool is_killed_once_they_run = false;
};

/// `launcher` followed by `allot worker`, in this process's environment without its ranks.
WorkerLaunch launch_with(Words launcher, Words nodes);

/// Tells another thread of the nodes whose workers are lost, are leaving, or cannot be started.
class WorkerLosses {
public:
    void add(const std::string& node) {
        const std::scoped_lock lock{mutex_};
        nodes_.insert(node);
        news_.raise();
    }

    Nodes take() {
        const std::scoped_lock lock{mutex_};
        news_.clear();
        return std::exchange(nodes_, {});
    }

    /// Readable while there are any.
    int descriptor() const { return news_.descriptor(); }

private:
    std::mutex mutex_;
    Nodes nodes_;
    Interrupt news_;
};

/// Who asks for workers, and hears what becomes of them.
struct WorkerOwner {
    std::shared_ptr<WorkerLosses> losses; ///< may be null
    /// The owner gives a node back once its worker is lost, so no other is started there.
    bool is_borrower = false;
};

/// Keeps the workers that batch systems start. Any thread may call it.
class Workers {
public:
    /// Blocks until each node's worker has reported its hardware. Throws std::runtime_error, and
    /// Interrupted unless `interrupt` is null.
    virtual NodeReports start(std::vector<WorkerLaunch> launches, const WorkerOwner& owner,
                              const Interrupt* interrupt) = 0;
    /// Their workers kill what runs there, and exit.
    virtual void dismiss(const Nodes& nodes) = 0;

protected:
    ~Workers() = default;
};

} // namespace allot::batch
