#include "tools/batch/pbs/system.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/host_name.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

namespace allot::batch::pbs {
namespace {

/// What a job holds of one node. PBS gives counts, and leaves the choice of CPUs to its hooks.
struct PbsShare {
    std::string host;
    std::int64_t cpus = 0;
    Amount memory = 0;                ///< 0 if it was not asked for
    std::optional<std::int64_t> gpus; ///< nothing if PBS does not say
};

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

/// Reads "(n0:ncpus=2:mem=4gb)+(v1:ncpus=1:ngpus=1+v2:ncpus=1)". A vnode may have any name, so each
/// chunk's host is its counterpart in "n0/0*2+n1/0*2".
std::vector<PbsShare> shares_in_vnodes(std::string_view vnodes, std::string_view hosts) {
    std::vector<PbsShare> shares;
    while (!vnodes.empty()) {
        take_until(vnodes, '(');
        std::string_view host = take_until(hosts, '+');
        host = take_until(host, '/');
        for (std::string_view vnode : split(take_until(vnodes, ')'), '+')) {
            std::string_view name = take_until(vnode, ':');
            PbsShare& share = share_of(shares, host.empty() ? take_until(name, '[') : host);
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
    }
    return shares;
}

/// It has a line for each MPI process. PBS Pro gives the CPUs of one in NCPUS, and Torque has one.
std::vector<PbsShare> shares_in_nodefile() {
    const std::string text = read_file(process::variable("PBS_NODEFILE", "/dev/null"));
    const std::int64_t cpus = to_integer(process::variable("NCPUS")).value_or(1);
    std::vector<PbsShare> shares;
    for (std::string_view rest = text; !rest.empty();)
        if (const std::string_view host = trim(take_line(rest)); !host.empty())
            share_of(shares, host).cpus += cpus;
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

Attributes ask_server(const Interrupt* interrupt) {
    return attributes_in(run({"qstat", "-f", process::variable("PBS_JOBID")},
                             process::own_environment(), interrupt));
}

double end_of(Attributes job) {
    const double start = time_in(job[job.contains("stime") ? "stime" : "start_time"]);
    const std::string& limit = job["Resource_List.walltime"];
    return start > 0 && !limit.empty() ? start + parse_duration(limit) : 0;
}

/// Where a cgroup leaves more than PBS counts, as on a site that has none, the first are taken.
void apply(const PbsShare& held, NodeReport& report) {
    if (held.cpus > 0)
        report.keep_cores(report.usable_cores(), IdSet::of({{0, held.cpus - 1}}));
    NodeShare& share = report.topology.share;
    if (held.memory > 0)
        share.memory = held.memory;
    if (!held.gpus || share.gpus)
        return;
    // The hook's CUDA_VISIBLE_DEVICES has left only the job's own in the topology.
    Resource node = node_from_xml(report.topology.xml);
    IdSet& gpus = share.gpus.emplace();
    for (const Resource* gpu : all_of_type(node, "gpu"))
        if (gpus.size() < *held.gpus)
            gpus.add(gpu->id);
    for (std::int64_t unseen = 0; gpus.size() < *held.gpus; ++unseen)
        gpus.add(unseen);
}

class Pbs final : public System {
public:
    constexpr Pbs() : System({"PBS", "PBS job", "PBS_JOBID", "qsub", ""}) {}

    BatchJob discover(Workers& workers, const WorkerOwner& owner) const override {
        Attributes attributes;
        try {
            attributes = ask_server(nullptr);
        } catch (const std::runtime_error&) {
            // Many sites keep compute nodes from the server.
            if (process::variable("PBS_NODEFILE").empty())
                throw;
        }
        const std::string& vnodes = attributes["exec_vnode"];
        const std::vector<PbsShare> shares =
            vnodes.empty() ? shares_in_nodefile()
                           : shares_in_vnodes(vnodes, attributes["exec_host"]);
        if (shares.empty())
            throw InputError("PBS names no node");
        Words hosts(shares.size());
        std::ranges::transform(shares, hosts.begin(), &PbsShare::host);
        NodeReports reports = hosts.size() == 1
                                  ? NodeReports{{hosts.front(), report_this_node()}}
                                  : workers.start(launch_workers(hosts), owner, nullptr);
        BatchJob job{{}, end_of(attributes)};
        for (const PbsShare& share : shares) {
            NodeReport& report = report_of(reports, share.host);
            apply(share, report);
            job.nodes.push_back(report.topology);
        }
        return job;
    }

    JobState look_at_job(const Interrupt& interrupt) const override {
        return {end_of(ask_server(&interrupt))};
    }

    Findings examine(bool /*may_submit*/) const override {
        Finding server{"PBS", Finding::Verdict::works, "qstat answers"};
        try {
            run({"qstat", "-B"}, process::own_environment());
        } catch (const std::runtime_error& error) {
            server = {"PBS", Finding::Verdict::limited, error.what(),
                      "allot reads PBS_NODEFILE instead, which gives no memory, GPUs or end"};
        }
        return {server,
                {"growth", Finding::Verdict::limited, "--grow cannot get nodes from PBS",
                 "ask for the most that the work needs in qsub"}};
    }

    std::vector<WorkerLaunch> launch_workers(const Words& nodes) const override {
        WorkerLaunch launch = launch_with({"pbsdsh", "--"}, nodes);
        launch.passes_environment = false;
        launch.needs_contact_file = true;
        return {launch};
    }

    bool is_own_variable(std::string_view entry) const override {
        return entry.starts_with("PBS_");
    }

    bool describes_ranks(std::string_view entry) const override {
        return starts_with_any(entry, {"PBS_NODEFILE=", "PBS_NODENUM=", "PBS_TASKNUM=",
                                       "PBS_VNODENUM=", "PBS_NP=", "NCPUS="});
    }

    /// The cgroup hook numbers the job's GPUs, whether or not hwloc can see them.
    void complete_report(NodeReport& report) const override {
        const std::string list = process::variable("CUDA_VISIBLE_DEVICES");
        if (system_of_job() == this && !list.empty() &&
            list.find_first_not_of("0123456789,") == std::string::npos)
            report.topology.share.gpus = IdSet::parse(list);
    }
};

} // namespace

const System& system() {
    static constexpr Pbs pbs;
    return pbs;
}

} // namespace allot::batch::pbs
