#include "tools/batch/pbs.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/report.hpp"
#include "tools/batch/subprocess.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace allot::batch {
namespace {

using Attributes = std::map<std::string, std::string, std::less<>>;

/// qstat continues a long value on the next line, after a tab.
Attributes attributes_in(std::string_view qstat) {
    Attributes attributes;
    for (std::string* value = nullptr; !qstat.empty();) {
        std::string_view line = take_line(qstat);
        if (!line.starts_with('\t'))
            value = &attributes[std::string(take_until(line, '='))];
        if (value != nullptr)
            *value += trim(line);
    }
    return attributes;
}

PbsShare& share_of(std::vector<PbsShare>& shares, std::string_view name) {
    const std::string host{short_host_name(name)};
    const auto found = std::ranges::find(shares, host, &PbsShare::host);
    return found != shares.end() ? *found : shares.emplace_back(PbsShare{host});
}

std::int64_t count_in(std::string_view text) {
    const std::optional<std::int64_t> count = to_integer(text);
    if (!count || *count < 0)
        throw InputError(fmt::format("PBS printed {} where a number belongs", quote(text)));
    return *count;
}

/// Reads "(n0:ncpus=2:mem=4gb)+(n1[0]:ncpus=1:ngpus=1+n1[1]:ncpus=1)".
std::vector<PbsShare> shares_in_vnodes(std::string vnodes) {
    std::erase_if(vnodes, [](char c) { return c == '(' || c == ')'; });
    std::vector<PbsShare> shares;
    for (std::string_view vnode : split(vnodes, '+')) {
        std::string_view name = take_until(vnode, ':');
        PbsShare& share = share_of(shares, take_until(name, '['));
        for (std::string_view value : split(vnode, ':')) {
            const std::string_view resource = take_until(value, '=');
            if (resource == "ncpus")
                share.cpus += count_in(value);
            else if (resource == "ngpus")
                share.gpus = share.gpus.value_or(0) + count_in(value);
            else if (resource == "mem")
                share.memory += parse_bytes(value, 1);
        }
    }
    return shares;
}

std::vector<PbsShare> shares_in_nodefile(std::string_view nodefile) {
    std::vector<PbsShare> shares;
    while (!nodefile.empty())
        if (const std::string_view host = trim(take_line(nodefile)); !host.empty())
            ++share_of(shares, host).cpus;
    return shares;
}

/// Seconds since 1970, or local time as ctime writes it. Gives 0 for anything else.
double time_in(const std::string& text) {
    std::tm fields{.tm_isdst = -1};
    if (strptime(text.c_str(), "%a %b %d %H:%M:%S %Y", &fields) != nullptr)
        return static_cast<double>(std::mktime(&fields));
    std::string_view words = text;
    return to_number(take_word(words)).value_or(0);
}

NodeReports ask_nodes(const PbsJob& job, const StartWorkers& start) {
    if (job.shares.size() == 1)
        return {{job.shares.front().host, report_this_node()}};
    Words hosts(job.shares.size());
    std::ranges::transform(job.shares, hosts.begin(), &PbsShare::host);
    return start(launch_by_pbsdsh(hosts));
}

/// Where a cgroup leaves more than PBS counts, as on a site that has none, the first are taken.
void apply(const PbsShare& held, NodeReport& report) {
    if (held.cpus > 0)
        report.keep_cores(report.usable_cores(), IdSet::of({{0, held.cpus - 1}}));
    NodeShare& share = report.topology.share;
    if (held.memory > 0)
        share.memory = held.memory;
    if (held.gpus && !share.gpus)
        share.gpus = *held.gpus > 0 ? IdSet::of({{0, *held.gpus - 1}}) : IdSet();
}

} // namespace

PbsJob parse_pbs_job(std::string_view qstat, std::string_view nodefile) {
    Attributes attributes = attributes_in(qstat);
    const std::string& vnodes = attributes["exec_vnode"];
    PbsJob job{vnodes.empty() ? shares_in_nodefile(nodefile) : shares_in_vnodes(vnodes)};
    if (job.shares.empty())
        throw InputError("PBS names no node");
    const double start = time_in(attributes[attributes.contains("stime") ? "stime" : "start_time"]);
    if (const std::string& limit = attributes["Resource_List.walltime"];
        start > 0 && !limit.empty())
        job.end = start + parse_duration(limit);
    return job;
}

Job discover_pbs_job(const std::string& id, const StartWorkers& start) {
    const PbsJob held = parse_pbs_job(run({"qstat", "-f", id}, process::own_environment()),
                                      read_file(host::variable("PBS_NODEFILE", "/dev/null")));
    NodeReports reports = ask_nodes(held, start);
    Job job{System::pbs, {}, held.end};
    for (const PbsShare& share : held.shares) {
        NodeReport& report = report_of(reports, share.host);
        apply(share, report);
        job.nodes.push_back(report.topology);
    }
    return job;
}

} // namespace allot::batch
