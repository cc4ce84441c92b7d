#pragma once

#include "tools/dispatch/hub.hpp"
#include "tools/host/plugin.hpp"
#include "tools/parent/parent.hpp"

#include <thread>

namespace allot::parent {

/// Tells the plugin of nodes that the first Slurm job has lost, as one with --no-kill can. Slurm
/// ends the worker on such a node, so it is asked only when a worker is lost or cannot be started.
class JobWatch {
public:
    JobWatch(host::Plugin& plugin, std::string job, Nodes nodes, dispatch::Hub& hub,
             std::shared_ptr<dispatch::WorkerLosses> losses);
    JobWatch(const JobWatch&) = delete;
    JobWatch& operator=(const JobWatch&) = delete;
    ~JobWatch() { interrupt_.raise(); }

private:
    void look();

    host::Plugin& plugin_;
    dispatch::Hub& hub_;
    const std::string job_;
    Nodes nodes_;
    batch::Interrupt interrupt_;
    std::jthread thread_;
};

} // namespace allot::parent
