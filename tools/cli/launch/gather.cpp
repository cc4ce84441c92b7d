// `allot gather` has a launcher start it again, as one rank on each host. The ranks publish their
// topologies through PMIx, and rank 0 prints them all, so that no two hosts' output can mix.

#include "matcher/read/gather.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/process.hpp"
#include "tools/host/connection.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <pmix.h>

#include <fstream>
#include <memory>

namespace allot::cli {
namespace {

using host::require;

/// A report is this mark, the host's name, a newline and the XML.
constexpr std::string_view report_mark = "allot topology of ";
constexpr std::string_view xml_end = "</topology>";
constexpr const char* report_key = "allot.topology";

std::string own_report() {
    hwloc_topology_t raw = nullptr;
    hwloc_topology_init(&raw);
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology{
        raw, hwloc_topology_destroy};
    hwloc_topology_set_io_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    char* xml = nullptr;
    int size = 0;
    if (hwloc_topology_load(raw) != 0 || hwloc_topology_export_xmlbuffer(raw, &xml, &size, 0) != 0)
        throw Failure(exit_failure, "hwloc cannot describe this host");
    std::string report = fmt::format("{}{}\n{}", report_mark, host::short_host_name(), xml);
    hwloc_free_xmlbuffer(raw, xml);
    return report;
}

/// libpmix's macro for freeing a value differs between releases, and this process is brief.
const pmix_value_t& fetch(pmix_proc_t proc, pmix_rank_t rank, const char* key) {
    proc.rank = rank;
    pmix_value_t* value = nullptr;
    require(PMIx_Get(&proc, key, nullptr, 0, &value), "PMIx_Get failed");
    return *value;
}

int run_as_rank() {
    pmix_proc_t self{};
    require(PMIx_Init(&self, nullptr, 0), "PMIx_Init failed");
    std::string report = own_report();
    pmix_value_t value{PMIX_BYTE_OBJECT, {.bo = {report.data(), report.size()}}};
    require(PMIx_Put(PMIX_GLOBAL, report_key, &value), "PMIx_Put failed");
    require(PMIx_Commit(), "PMIx_Commit failed");
    require(PMIx_Fence(nullptr, 0, nullptr, 0), "PMIx_Fence failed");
    if (self.rank == 0) {
        const std::uint32_t ranks = fetch(self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).data.uint32;
        for (pmix_rank_t rank = 0; rank < ranks; ++rank) {
            const pmix_byte_object_t& theirs = fetch(self, rank, report_key).data.bo;
            fmt::print("{}", std::string_view{theirs.bytes, theirs.size});
        }
        std::fflush(stdout);
    }
    // A host's report can be fetched only while its rank lives.
    require(PMIx_Fence(nullptr, 0, nullptr, 0), "PMIx_Fence failed");
    require(PMIx_Finalize(nullptr, 0), "PMIx_Finalize failed");
    return exit_ok;
}

/// Whatever else the launcher or a login script prints is passed over.
std::vector<HostTopology> reports_in(std::string_view output) {
    std::vector<HostTopology> reports;
    for (std::size_t at = 0; (at = output.find(report_mark)) != std::string_view::npos;) {
        output.remove_prefix(at + report_mark.size());
        const std::string host{take_until(output, '\n')};
        const std::size_t end = output.find(xml_end);
        if (end == std::string_view::npos)
            throw Failure(exit_failure, fmt::format("the report of {} is damaged", quote(host)));
        reports.push_back({host, std::string{output.substr(0, end + xml_end.size())}});
    }
    if (reports.empty())
        throw Failure(exit_failure, "no host reported; is the command an mpirun, prterun or prun?");
    return reports;
}

struct Settings {
    std::string output = "cluster.json";
    bool as_rank = false;
    Program launcher;
};

int gather(const Settings& settings) {
    if (settings.as_rank)
        return run_as_rank();
    std::vector<std::string> words = settings.launcher.words;
    if (words.empty())
        throw Failure(exit_invalid, "name a launcher, as in: allot gather -- mpirun --host a,b");
    words.insert(words.end(), {"--map-by", "ppr:1:node", "--bind-to", "none", own_path(), "gather",
                               "--as-rank"});
    const std::vector<HostTopology> hosts = reports_in(output_of(words));
    const std::string cluster = cluster_file_of(hosts);
    if (!(std::ofstream{settings.output} << cluster << std::flush))
        throw std::system_error(errno, std::generic_category(), settings.output);
    fmt::print("{} describes {}\n", settings.output, counted(std::ssize(hosts), "host"));
    return exit_ok;
}

} // namespace

Command gather_command() {
    const auto settings = std::make_shared<Settings>();
    return {
        .name = "gather",
        .summary = "Write a cluster file of the hosts that a launcher reaches",
        .options = {{"-o,--output", "FILE", "The file to write (default: cluster.json)",
                     &settings->output},
                    {"--as-rank", "", "Be the part that the launcher runs on each host",
                     &settings->as_rank},
                    {"LAUNCHER", "", "mpirun, prterun or prun, with its options but no program",
                     &settings->launcher}},
        .examples = {"allot gather -- mpirun --hostfile hosts", "allot gather -o dvm.json -- prun"},
        .run = [settings] { return gather(*settings); }};
}

} // namespace allot::cli
