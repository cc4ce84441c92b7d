#pragma once

#include "matcher/search/matcher.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace allot::test {

/// Reads a jobspec's resources in a short form: "node[2](slot[4](core[1] gpu[1]) core[1+])".
/// In the brackets the count may be followed by a unit, `shared`, `whole`, `nearest`, `uneven`,
/// `id=IDS`, and last by `if CONSTRAINT`. After the resources may come "@within TYPE", "@spread
/// TYPE", "@near TYPE", "@hops N" and "@linked", and then "| CONSTRAINT", which gives the job's
/// own.
Jobspec job(std::string_view text);

/// A cluster, what is held on it, and a matcher.
class Machine {
public:
    /// `text` is a cluster file without its version line.
    explicit Machine(const std::string& text);
    explicit Machine(Cluster cluster);

    /// Changes nothing.
    Outcome match(const Jobspec& jobspec) { return matcher_.match(jobspec, occupancy, options); }
    /// Takes what is granted.
    Outcome allocate(const Jobspec& jobspec);
    void release(const Outcome& grant);

    /// A grant as "n0: core0-3 gpu0; rack0: ssd0=2 TiB", without slots or shared vertices other
    /// than NICs; any other outcome as "busy: REASON".
    std::string describe(const Outcome& outcome) const;
    std::string ask(std::string_view text) { return describe(allocate(job(text))); }

    const Cluster& cluster() const { return *cluster_; }

private:
    std::shared_ptr<const Cluster> cluster_;
    Matcher matcher_;

public:
    Occupancy occupancy;
    SearchOptions options;
};

} // namespace allot::test
