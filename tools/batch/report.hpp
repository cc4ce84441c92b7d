#pragma once

#include "matcher/read/gather.hpp"

#include <map>
#include <string>
#include <vector>

// A batch system starts `allot node` on each node of a job, and that prints a report of the node.

namespace allot::batch {

struct NodeReport {
    HostTopology topology;
    /// The CPUs of every core of the node in hwloc's order, whether or not they may be used.
    std::vector<IdSet> cores;
    std::string launcher;  ///< the address from which srun started it, as this node sees it
    std::string lifeline;  ///< its own end of the lifeline, if it holds one
    std::int64_t rank = 0; ///< of the process that reported

    /// Those of `cores` that the share allows, each cut down to its allowed CPUs.
    std::vector<IdSet> usable_cores() const;
    /// Makes the share's CPUs those of the chosen cores. Numbers past the end are passed over.
    void keep_cores(const std::vector<IdSet>& among, const IdSet& chosen);
};

/// By host name.
using NodeReports = std::map<std::string, NodeReport>;

NodeReport report_this_node();

/// Short lines that each name the node, so that launchers may mix them with those of other nodes.
std::string to_lines(const NodeReport& report);

/// Puts reports together from a launcher's output.
class ReportReader {
public:
    /// Returns false for a line that is no part of a report. Throws InputError.
    bool take(std::string_view line);
    NodeReports& complete() { return complete_; }

private:
    std::map<std::string, std::string, std::less<>> partial_;
    NodeReports complete_;
};

NodeReports reports_in(std::string_view output);

/// Throws std::runtime_error if the host did not report.
NodeReport& report_of(NodeReports& reports, std::string_view host);

} // namespace allot::batch
