// `allot gather` has a launcher start a process on each host. Under srun that is a worker. mpirun's
// ranks need no port of ours: they publish their reports through PMIx, and rank 0 prints all.

#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/dispatch/hub.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/child.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>
#include <pmix.h>

#include <algorithm>
#include <memory>

namespace allot::cli {
namespace {

using pmix::require;

constexpr const char* report_key = "allot.topology";

/// libpmix's macro for freeing a value differs between releases, and this process is brief.
const pmix_value_t& fetch(pmix_proc_t proc, pmix_rank_t rank, const char* key) {
    proc.rank = rank;
    pmix_value_t* value = nullptr;
    require(PMIx_Get(&proc, key, nullptr, 0, &value), "PMIx_Get failed");
    return *value;
}

int gather_as_rank() {
    pmix_proc_t self{};
    require(PMIx_Init(&self, nullptr, 0), "PMIx_Init failed");
    std::string report = batch::text_of(batch::report_this_node());
    pmix_value_t value{PMIX_BYTE_OBJECT, {.bo = {report.data(), report.size()}}};
    require(PMIx_Put(PMIX_GLOBAL, report_key, &value), "PMIx_Put failed");
    require(PMIx_Commit(), "PMIx_Commit failed");
    require(PMIx_Fence(nullptr, 0, nullptr, 0), "PMIx_Fence failed");
    if (self.rank == 0) {
        const std::uint32_t ranks = fetch(self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).data.uint32;
        for (pmix_rank_t rank = 0; rank < ranks; ++rank) {
            const pmix_byte_object_t& theirs = fetch(self, rank, report_key).data.bo;
            fmt::print("{}\n", std::string_view{theirs.bytes, theirs.size});
        }
        std::fflush(stdout);
    }
    // A host's report can be fetched only while its rank lives.
    require(PMIx_Fence(nullptr, 0, nullptr, 0), "PMIx_Fence failed");
    require(PMIx_Finalize(nullptr, 0), "PMIx_Finalize failed");
    return exit_ok;
}

struct GatherSettings {
    std::string output = "cluster.json";
    bool as_rank = false;
    Program launcher;
};

batch::NodeReports reports_of_workers(batch::WorkerLaunch launch) {
    dispatch::Hub hub{[](const std::string& /*line*/) {}};
    return hub.start({std::move(launch)}, {}, nullptr);
}

batch::NodeReports reports_through_mpirun(process::Words words) {
    words.insert(words.end(), {"--map-by", "ppr:1:node", "--bind-to", "none", process::own_path(),
                               "gather", "--as-rank"});
    const std::string output = process::output_of({words});
    batch::NodeReports reports;
    for (std::string_view rest = output; !rest.empty();) {
        if (const std::string_view line = take_line(rest); line.starts_with('{')) {
            const batch::NodeReport report = batch::parse_report(line);
            reports[report.topology.host] = report;
        }
    }
    return reports;
}

/// In the launcher's order, and whole, however it has bound its ranks.
std::vector<HostTopology> hosts_reached_by(const process::Words& words) {
    const batch::System* system = batch::system_of_launcher(words.front());
    const auto survey = system != nullptr ? system->launch_survey(words) : std::nullopt;
    std::multimap<std::int64_t, HostTopology> by_rank;
    for (auto& [name, report] :
         survey ? reports_of_workers(*survey) : reports_through_mpirun(words))
        by_rank.emplace(report.rank, HostTopology{name, std::move(report.topology.xml)});
    if (by_rank.empty())
        throw Failure(exit_failure,
                      "no host reported; is the command an mpirun, prterun, prun or srun?");
    std::vector<HostTopology> hosts;
    for (auto& [rank, host] : by_rank)
        hosts.push_back(std::move(host));
    return hosts;
}

/// A launcher inside a job may see cores and GPUs of the job's nodes that are not the job's.
void limit_to_job(std::vector<HostTopology>& hosts, const batch::BatchJob& job) {
    for (HostTopology& host : hosts)
        if (const auto held = std::ranges::find(job.nodes, host.host, &HostTopology::host);
            held != job.nodes.end())
            host = *held;
}

int gather(const GatherSettings& settings) {
    if (settings.as_rank)
        return gather_as_rank();
    const process::Words& launcher = settings.launcher.words;
    std::vector<HostTopology> hosts;
    if (!launcher.empty())
        hosts = hosts_reached_by(launcher);
    const batch::BatchJob job = dispatch::look_at_job().value_or(batch::BatchJob{});
    if (!launcher.empty())
        limit_to_job(hosts, job);
    else if (hosts = job.nodes; hosts.empty())
        throw Failure(exit_invalid, "name a launcher, as in: allot gather -- mpirun --host a,b");
    process::write_file(settings.output, cluster_file_of(hosts, 0, job.network));
    fmt::print("{} describes {}\n", settings.output, counted(std::ssize(hosts), "host"));
    return exit_ok;
}

} // namespace

Command gather_command() {
    const auto settings = std::make_shared<GatherSettings>();
    return {
        .name = "gather",
        .summary = "Write a cluster file of the hosts that a launcher reaches",
        .options = {{"-o,--output", "FILE", "The file to write (default: cluster.json)",
                     &settings->output},
                    {"--as-rank", "", "Be the part that the launcher runs on each host",
                     &settings->as_rank},
                    {"LAUNCHER", "",
                     "mpirun, prterun, prun or srun, with its options but no program; in a batch "
                     "job, none is needed",
                     &settings->launcher}},
        .examples = {"allot gather -- mpirun --hostfile hosts", "allot gather -- srun -N 4",
                     "allot gather -o dvm.json -- prun"},
        .run = [settings] { return gather(*settings); }};
}

} // namespace allot::cli
