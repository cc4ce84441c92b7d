#include "tools/parent/job_watch.hpp"

#include "tools/batch/slurm.hpp"

#include <fmt/core.h>

namespace allot::parent {

JobWatch::JobWatch(host::Plugin& plugin, std::string job, Nodes nodes, dispatch::Hub& hub,
                   std::shared_ptr<dispatch::WorkerLosses> losses)
    : plugin_(plugin), hub_(hub), job_(std::move(job)), nodes_(std::move(nodes)) {
    thread_ = std::jthread([this, losses = std::move(losses)] {
        try {
            while (true) {
                batch::wait_for_any(std::array{losses->descriptor()}, {}, &interrupt_);
                losses->take();
                look();
            }
        } catch (const batch::Interrupted&) {
            return;
        }
    });
}

void JobWatch::look() {
    try {
        const std::optional<batch::SlurmJob> job = batch::Slurm(&interrupt_).job(job_);
        if (!job || job->state != "RUNNING")
            return;
        Nodes lost = std::exchange(nodes_, {job->nodes.begin(), job->nodes.end()});
        std::erase_if(lost, [this](auto& node) { return nodes_.contains(node); });
        if (lost.empty())
            return;
        plugin_.table().leave(plugin_.instance(), hostlist_of(lost).c_str(),
                              fmt::format("taken out of Slurm job {}", job_).c_str());
        hub_.dismiss(lost);
    } catch (const std::exception&) {
        return; // a controller that is down changes nothing, and is asked again next time
    }
}

} // namespace allot::parent
