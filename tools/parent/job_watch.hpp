#pragma once

#include "tools/host/plugin.hpp"
#include "tools/parent/parent.hpp"

#include <thread>

namespace allot::parent {

/// Seconds between two looks at the first job.
inline constexpr const char* poll_variable = "ALLOT_SLURM_POLL";

/// Tells the plugin of nodes that the first Slurm job has lost, as one with --no-kill can.
class JobWatch {
public:
    JobWatch(host::Plugin& plugin, std::string job, Nodes nodes);
    JobWatch(const JobWatch&) = delete;
    JobWatch& operator=(const JobWatch&) = delete;
    ~JobWatch() { interrupt_.raise(); }

private:
    void look();

    host::Plugin& plugin_;
    const std::string job_;
    Nodes nodes_;
    batch::Interrupt interrupt_;
    std::jthread thread_;
};

} // namespace allot::parent
