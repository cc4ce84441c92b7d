#include "tools/parent/job_watch.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/text/duration.hpp"
#include "tools/batch/slurm/names.hpp"
#include "tools/parent/borrower.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

namespace allot::parent {

process::Timeout JobWatch::interval() {
    const std::chrono::duration<double> seconds{within(batch::slurm::poll_variable, [] {
        return parse_duration(process::variable(batch::slurm::poll_variable, "60"));
    })};
    constexpr std::chrono::duration<double> longest = std::chrono::days{1};
    return seconds.count() > 0 ? process::Timeout(std::chrono::ceil<std::chrono::milliseconds>(
                                     std::min(seconds, longest)))
                               : std::nullopt;
}

JobWatch::JobWatch(host::Plugin& plugin, Subject subject, process::Timeout interval)
    : plugin_(plugin), subject_(std::move(subject)) {
    if (subject_.job != nullptr)
        for (const HostTopology& node : subject_.job->nodes)
            nodes_.insert(node.host);
    thread_ = std::jthread([this, interval] {
        while (true) {
            try {
                process::wait_for_any(std::array{subject_.losses->descriptor()}, interval,
                                      &interrupt_);
                subject_.losses->take();
                look_at_parent();
                look_at_job();
            } catch (const process::Interrupted&) {
                return;
            } catch (const std::exception&) {
                continue; // a server that is down changes nothing, and is asked again next time
            }
        }
    });
}

void JobWatch::look_at_job() {
    if (subject_.job == nullptr)
        return;
    const batch::JobState state = subject_.system.look_at_job(interrupt_);
    plugin_.table().set_deadline(plugin_.instance(), nullptr, state.end);
    batch::Nodes lost = nodes_;
    std::erase_if(lost, [&](auto& node) { return !state.nodes || state.nodes->contains(node); });
    if (lost.empty())
        return;
    std::erase_if(nodes_, [&](auto& node) { return lost.contains(node); });
    const batch::System::Names& names = subject_.system.names();
    plugin_.table().leave(
        plugin_.instance(), batch::hostlist_of(lost).c_str(),
        fmt::format("taken out of {} {}", names.job, process::variable(names.job_variable))
            .c_str());
    subject_.workers.dismiss(lost);
}

void JobWatch::look_at_parent() {
    if (subject_.parent == nullptr)
        return;
    for (const auto& [nodes, time] : subject_.parent->look_again(interrupt_))
        plugin_.table().set_deadline(plugin_.instance(), batch::hostlist_of(nodes).c_str(), time);
    pass_on_limits(*subject_.parent, plugin_);
}

} // namespace allot::parent
