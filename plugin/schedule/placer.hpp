#pragma once

#include "matcher/search/matcher.hpp"
#include "plugin/schedule/future.hpp"
#include "plugin/schedule/guards.hpp"
#include "plugin/schedule/rules.hpp"
#include "plugin/schedule/waiters.hpp"

namespace allot::plugin {

/// A search too long to run in line. It has copies of all it needs, so any thread may run it.
struct BackgroundSearch {
    Ticket ticket = 0;
    std::shared_ptr<const Cluster> cluster;
    Occupancy occupancy;
    Jobspec jobspec;
    SearchOptions options;
    bool wants_empty = false; ///< even if the request fits now

    Outcome now;
    std::optional<Outcome> empty;

    void run();
};

/// Says whether a request may be met now, and where, without delaying the oldest waiter or keeping
/// a loan past its time. It grants nothing.
class Placer {
public:
    Placer(Ledger& ledger, Waiters& waiters, const Settings& settings);

    /// Applies the request's queue. Throws Refusal if it is past a limit.
    void admit(PendingRequest& pending);
    /// Throws Refusal if it is past a limit.
    void learn_need(PendingRequest& pending, const Placement& on_empty_machine);
    /// Throws Refusal if all that is in its way is its own allocation, or its own launcher.
    void check_beside_its_own(const PendingRequest& pending);

    /// `undecided` means that it takes a BackgroundSearch. Throws Refusal or InputError.
    Outcome place(PendingRequest& pending, Time now);
    BackgroundSearch search_for(const PendingRequest& pending, Time now);

    /// When the request's allocation would expire if it were met now.
    Time end_of(const PendingRequest& pending, Time now) const;
    /// A borrower's grace period stops where the loan is due.
    Time free_at(Number number, const Holding& holding, Time end) const;

    /// When the first waiters, up to `last`, would start if all ran to their limits, in order.
    std::map<Ticket, Time> forecast(Ticket last, Time now);

    /// The steps that all searches in line have taken.
    std::uint64_t work() const { return work_; }

    /// An allocation has given something back, or changed its time.
    void note_change(const Terms& terms);
    /// What could ever be had has changed.
    void reconsider();

private:
    /// Where and when the oldest waiter starts, at the latest.
    struct Plan {
        Ticket ticket = 0;
        Number number = 0;
        std::vector<Hold> holds;
        Ending horizon;
        Time made_at = 0;
    };

    // placer.cpp: what fits now.
    Outcome place_resources(PendingRequest& pending, Time now);
    Outcome place_loans(const PendingRequest& pending, Time now);
    std::string why_no_longer(const PendingRequest& pending, Time now);
    Outcome match(PendingRequest& pending, const Occupancy& occupancy);
    bool fits(std::span<const Hold> holds, const Guards& guards);
    bool fits_in_place_of(const Holding& old, std::span<const Hold> holds, const Guards& guards);

    // planning.cpp: what is spoken for, and until when.
    Guards guards_for(const PendingRequest& pending, Time now);
    Guards loans_due_before(Time end, Number except) const;
    bool delays(const PendingRequest& pending, const Plan& plan, Time now) const;
    const Plan* plan_ahead_of(const PendingRequest& pending, Time now);
    bool has_its_turn(const PendingRequest& pending) const;
    std::optional<Placement> advance(Future& future, Occupancy& occupancy, PendingRequest& pending);

    Ledger& ledger_;
    Waiters& waiters_;
    const Settings& settings_;
    Rules rules_;
    Matcher matcher_;
    SearchOptions inline_;
    std::uint64_t work_ = 0;
    std::optional<Plan> plan_;
    std::optional<Occupancy> empty_;
};

} // namespace allot::plugin
