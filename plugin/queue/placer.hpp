#pragma once

#include "matcher/search/matcher.hpp"
#include "plugin/ledger/ledger.hpp"
#include "plugin/queue/pending_request.hpp"
#include "plugin/queue/settings.hpp"

namespace allot::plugin {

/// A search too long to run in line. It has copies of all it needs, so any thread may run it.
struct BackgroundSearch {
    Ticket ticket = 0;
    std::shared_ptr<const Cluster> cluster;
    Occupancy occupancy;
    Jobspec jobspec;
    SearchOptions options;
    SizeLimit limit; ///< on the empty machine

    Outcome now;
    std::optional<Outcome> empty; ///< unless it fits now

    void run();
};

/// The matcher, held to the work that other callers can be kept waiting for. A request that needs
/// more is marked as hard, and from then on gets only what a BackgroundSearch has found for it.
class Placer {
public:
    enum class Ranges : bool { least, grown };

    Placer(const Ledger& ledger, const Settings& settings) : ledger_(ledger), settings_(settings) {}

    /// Nothing if it does not fit, or is hard and what is known for it is not free.
    std::optional<Placement> place(PendingRequest& pending, const Occupancy& occupancy,
                                   SizeLimit most, Ranges ranges);
    /// The matcher's verdict and reason. With no occupancy, on the empty machine.
    Outcome judge(PendingRequest& pending, const Occupancy* occupancy, SizeLimit most,
                  OnRefusal on_refusal = OnRefusal::judge);

    /// The steps that all searches in line have taken.
    std::uint64_t work() const { return work_; }

private:
    Outcome match(PendingRequest& pending, const Occupancy* occupancy, SearchOptions options);

    const Ledger& ledger_;
    const Settings& settings_;
    std::shared_ptr<const Cluster> cluster_; ///< the matcher's
    std::optional<Matcher> matcher_;
    std::uint64_t work_ = 0;
};

} // namespace allot::plugin
