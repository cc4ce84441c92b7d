#pragma once

#include "plugin/queue/arrivals.hpp"
#include "plugin/queue/backfill.hpp"
#include "plugin/queue/diagnosis.hpp"
#include "plugin/queue/plans.hpp"

namespace allot::plugin {

/// The waiters, their guarantees and the means of planning for them, wired together. It decides
/// nothing itself.
struct Planning {
    Ledger& ledger;
    const Settings& settings;
    const Time& now;
    const double saved_longest_limit; ///< that the order of service saw before a restart

    NodeProvider* provider = nullptr; ///< null without a parent scheduler
    Waiters waiters;
    Rules rules{ledger, settings};
    Arrivals arrivals{rules, make_order(settings.order, saved_longest_limit)};
    Placer placer{ledger, settings};
    Guarantees guarantees{ledger, waiters};
    Planner planner{ledger, settings, rules, placer, guarantees, now};
    Backfill backfill{ledger, settings, waiters, placer, guarantees, planner, now};
    Diagnosis diagnosis{ledger, settings, rules, waiters, guarantees, placer, planner, now};
    Plans plans{ledger, waiters, placer, guarantees, planner, now};
};

} // namespace allot::plugin
