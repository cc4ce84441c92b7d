#pragma once

#include "matcher/read/gather.hpp"

#include <map>
#include <string>
#include <vector>

namespace allot::batch {

/// A node's hardware, as its worker finds it.
struct NodeReport {
    HostTopology topology;
    /// The CPUs of every core of the node in hwloc's order, whether or not they may be used.
    std::vector<IdSet> cores;
    std::string launcher;      ///< the address from which it was started, as this node sees it
    std::int64_t rank = 0;     ///< of the process that reported
    std::int64_t job_cpus = 0; ///< how many the batch system says that the job has here, if it does
    bool names_gpus = false; ///< the batch system has set a variable that says which are the job's

    /// Those sets that the share allows any CPU of, each cut down to its allowed CPUs.
    std::vector<IdSet> usable_among(const std::vector<IdSet>& sets) const;
    std::vector<IdSet> usable_cores() const { return usable_among(cores); }
    /// Makes the share's CPUs those of the chosen cores. Numbers past the end are passed over.
    void keep_cores(const std::vector<IdSet>& among, const IdSet& chosen);
};

/// By host name.
using NodeReports = std::map<std::string, NodeReport>;

NodeReport report_this_node();

/// One line of JSON.
std::string text_of(const NodeReport& report);
NodeReport parse_report(std::string_view text);

/// Throws std::runtime_error if the host did not report.
NodeReport& report_of(NodeReports& reports, std::string_view host);

} // namespace allot::batch
