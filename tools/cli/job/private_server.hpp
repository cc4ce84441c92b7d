#pragma once

#include "tools/attach/delegating.hpp"
#include "tools/cli/job/job_notice.hpp"
#include "tools/dispatch/spawns.hpp"
#include "tools/parent/node_sources.hpp"
#include "tools/server/server.hpp"

#include <algorithm>

namespace allot::cli {

struct PrivateServerOptions {
    host::PluginOptions plugin;
    parent::Options growth;
    bool verbose = false;

    bool is_given() const {
        return growth.is_given() || verbose ||
               std::ranges::any_of(plugin, [](auto& option) { return !option.second.empty(); });
    }
};

std::vector<Option> options_for(PrivateServerOptions& options);

/// The server of one `allot run` or `allot wrap`, on the resources of the job that it runs in.
/// It has a runtime folder of its own, so that the program's commands leave the user's allotd be.
/// If other hosts need it, it listens on the network and demands a secret. Those and its dispatcher
/// are announced in this process's environment.
class PrivateServer {
public:
    using OnAbort = decltype(server::ServerOptions::on_abort);

    /// `name` starts each line of its log.
    PrivateServer(PrivateServerOptions options, std::string name, OnAbort on_abort = {});
    PrivateServer(const PrivateServer&) = delete;
    PrivateServer& operator=(const PrivateServer&) = delete;
    /// Stops the tasks that still run, and waits until they have gone.
    ~PrivateServer();

    server::Server& server() { return *server_; }
    /// For the processes of every node.
    const std::string& uri() const { return uri_; }
    bool grows_by_jobs() const { return sources_->grows_by_jobs(); }

private:
    void log(int level, const std::string& line) const;

    const std::string name_;
    const bool verbose_;
    const process::InheritedLimits limits_ = process::InheritedLimits::of_this_process();
    const batch::TemporaryFolder runtime_;
    std::optional<parent::NodeSources> sources_;
    std::optional<attach::DelegatingPlugin> plugin_;
    std::unique_ptr<parent::Link> link_;
    std::optional<dispatch::Dispatcher> dispatcher_; ///< on the hub's thread
    std::optional<dispatch::Spawns> spawns_;
    std::optional<server::Server> server_;
    std::string uri_;
    std::optional<JobNotice> notice_;
};

} // namespace allot::cli
