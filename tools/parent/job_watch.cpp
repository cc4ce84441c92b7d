#include "tools/parent/job_watch.hpp"

#include "matcher/text/duration.hpp"
#include "tools/batch/slurm.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace allot::parent {

JobWatch::JobWatch(host::Plugin& plugin, std::string job, Nodes nodes)
    : plugin_(plugin), job_(std::move(job)), nodes_(std::move(nodes)) {
    constexpr double longest = 86400;
    const double seconds = std::min(parse_duration(host::variable(poll_variable, "60")), longest);
    if (seconds == 0)
        return;
    thread_ = std::jthread([this, pause = std::chrono::milliseconds{std::llround(seconds * 1000)}] {
        try {
            while (true) {
                batch::wait_for_any({}, pause, &interrupt_);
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
        if (!lost.empty())
            plugin_.table().leave(plugin_.instance(), hostlist_of(lost).c_str(),
                                  fmt::format("taken out of Slurm job {}", job_).c_str());
    } catch (const std::exception&) {
        return; // a controller that is down changes nothing, and is asked again next time
    }
}

} // namespace allot::parent
