#pragma once

#include "matcher/text/error.hpp"
#include "plugin/queue/decisions.hpp"
#include "plugin/queue/rules.hpp"
#include "plugin/schedule/reporter.hpp"
#include "plugin/schedule/secrets.hpp"

namespace allot::plugin {

/// Carries out what the queue decides: it opens allocations and enlarges them.
class Grants final : public Decisions {
public:
    Grants(Ledger& ledger, const Settings& settings, JobSteps& steps, Reporter& reporter,
           const Time& now)
        : ledger_(ledger), settings_(settings), rules_(ledger, settings), steps_(steps),
          reporter_(reporter), now_(now) {}

    void grant(PendingRequest& pending, Placement placement) override;
    void refuse(PendingRequest& pending, const Refusal& refusal) override;
    void begins_to_wait(PendingRequest& pending) override;
    void update_watcher(const PendingRequest& pending, const std::string& reason,
                        Time start) override;

    /// Runs `step`, and refuses the request if that throws Refusal or InputError.
    template <class Step>
    void or_refuse(PendingRequest& pending, Step step) {
        try {
            step();
        } catch (const Refusal& refusal) {
            refuse(pending, refusal);
        } catch (const InputError& error) {
            refuse(pending, Refusal(PMIX_ERR_BAD_PARAM, error.what()));
        }
    }

    /// Adds the cores with a CPU in `cpuset`, as far as they are free, to the job's launch cores.
    /// Returns their holds.
    std::vector<Hold> add_launch_cores(const Requester& job, LocationId host, const IdSet& cpuset);

private:
    const Allocation& open(PendingRequest& pending, const Placement& placement);
    void enlarge(const PendingRequest& pending, const Placement& placement);
    void report(const PendingRequest& pending, const std::string& where);
    void set_end(Terms& terms, const Holding& holding, Time end) const;
    void forget_saved(const PendingRequest& pending);

    Ledger& ledger_;
    const Settings& settings_;
    const Rules rules_;
    JobSteps& steps_;
    Reporter& reporter_;
    const Time& now_;
    Secrets secrets_;
};

} // namespace allot::plugin
