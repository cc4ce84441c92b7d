#pragma once

#include "plugin/queue/planner.hpp"

namespace allot::plugin {

/// Gives waiters their turns when something has changed. With a depth of 1 this is EASY backfill,
/// and with no limit on the depth it is conservative backfill.
class Backfill {
public:
    /// Starts the waiter if it can, or else gives it a guarantee if `is_to_plan`. Returns whether
    /// it has stopped waiting.
    using Turn = std::function<bool(PendingRequest& waiter, bool is_to_plan)>;

    Backfill(const Ledger& ledger, const Settings& settings, const Waiters& waiters,
             const Placer& placer, Guarantees& guarantees, Planner& planner, const Time& now)
        : ledger_(ledger), settings_(settings), waiters_(waiters), placer_(placer),
          guarantees_(guarantees), planner_(planner), now_(now) {}

    /// More is free on these locations.
    void note_freed(std::span<const LocationId> locations);
    /// Any waiter may have become able to start.
    void note_anything();

    /// Gives a guarantee to each waiter that is due one, so that nobody can get ahead of it.
    void plan_vacancies(const Turn& turn);
    /// What a caller can be kept waiting for.
    struct Budget {
        std::size_t misses = 0;
        std::size_t turns = 0;
        std::uint64_t until_work = 0;
    };
    Budget budget_in_line() const;
    /// Begins a pass from the first waiter, if there is a need. Returns whether it got to the end.
    bool begin_pass(Budget& budget, const Turn& turn);
    /// Takes an unfinished pass a slice further.
    void continue_pass(const Turn& turn);
    bool has_work() const { return needs_pass_ || cursor_; }

private:
    std::optional<QueuePlace> pass(QueuePlace after, Budget& budget, const Turn& turn);
    void plan(PendingRequest& waiter, const Turn& turn);
    PendingRequest* next_to_plan() const;
    PendingRequest* next_to_try(const QueuePlace& after);
    PendingRequest* next_of(const QueueKey& queue, const QueuePlace& after);

    const Ledger& ledger_;
    const Settings& settings_;
    const Waiters& waiters_;
    const Placer& placer_;
    Guarantees& guarantees_;
    Planner& planner_;
    const Time& now_;

    LocationMask freed_;               ///< since every waiter last had its turn
    bool needs_pass_ = false;          ///< from the first waiter on
    std::optional<QueuePlace> cursor_; ///< how far the unfinished pass has come
    bool needs_another_pass_ = false;
};

} // namespace allot::plugin
