#include "tools/cli/history/timeline.hpp"

#include "matcher/text/hostlist.hpp"

namespace allot::cli {

void NodeTimeline::add(const wire::Capacity& capacity) {
    const double time = capacity.time > 0 ? capacity.time : last_;
    last_ = std::max(last_, time);
    std::map<std::string, std::int64_t> now;
    for (const auto& [hosts, cores] : capacity.groups)
        for (std::string& host : expand_hostlist(hosts))
            now[std::move(host)] = cores;
    for (const auto& [host, cores] : present_)
        stays_[host].back().span.to = time;
    for (const auto& [host, cores] : now)
        if (const auto before = present_.find(host);
            before == present_.end() || before->second != cores)
            stays_[host].push_back({{time, time}, cores});
    if (!present_.empty())
        runs_.back().to = time;
    else if (!now.empty())
        runs_.push_back({time, time});
    present_ = std::move(now);
}

void NodeTimeline::add(const wire::TaskRecord& task) {
    last_ = std::max(last_, task.end);
    // A node is noticed a moment after it has come, when a task may have begun on it.
    for (const wire::UsedSlot& slot : task.slots)
        if (const auto found = stays_.find(slot.node); found != stays_.end())
            for (Stay& stay : found->second)
                if (task.start < stay.span.from && stay.span.from <= task.end)
                    stay.span.from = task.start;
}

double NodeTimeline::core_seconds() const {
    double sum = 0;
    for (const auto& [host, stays] : stays_)
        for (const auto& [span, cores] : stays)
            sum += (span.to - span.from) * static_cast<double>(cores);
    return sum;
}

} // namespace allot::cli
