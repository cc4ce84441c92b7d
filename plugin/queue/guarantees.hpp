#pragma once

#include "plugin/calendar/first_fit.hpp"
#include "plugin/ledger/ledger.hpp"
#include "plugin/queue/gatherer.hpp"
#include "plugin/queue/waiters.hpp"

#include <memory>

namespace allot::plugin {

/// What a waiter has been promised: a start, or else all that comes free and is of use to it.
struct Guarantee {
    PendingRequest* waiter = nullptr;
    std::uint64_t serial =
        0;         ///< rises with each that is made; a reservation keeps it when it moves
    Window window; ///< from `eventually` if the start is unknown
    Size size;     ///< what it counts against its user's caps
    std::vector<BookingId> bookings;

    Placement placement;      ///< that is reserved
    std::size_t releases = 0; ///< since it was planned, or last found to be as early as can be
    bool has_new_tie = false; ///< a later booking ends at its start, so its Moment may be another

    std::unique_ptr<Gatherer> gatherer; ///< if the start is unknown
    std::map<LocationId, std::vector<Hold>> gathered;

    Time start() const { return window.from.time; }
};

/// The guarantees, and their bookings on the calendar. It says who has to respect which.
class Guarantees {
public:
    Guarantees(Ledger& ledger, Waiters& waiters) : ledger_(ledger), waiters_(waiters) {}

    bool empty() const { return all_.empty(); }
    /// In the order of service.
    std::map<QueuePlace, Guarantee>& all() { return all_; }
    const std::map<QueuePlace, Guarantee>& all() const { return all_; }
    Guarantee* find(const PendingRequest& pending);
    const Guarantee* find(const PendingRequest& pending) const;
    /// The places of those of one queue.
    const std::set<QueuePlace>& of_queue(const QueueKey& queue) { return by_queue_[queue]; }
    /// The first guaranteed start or begin time after `now`.
    Time next_start_after(Time now) const;

    /// Each of these two replaces any guarantee that the waiter has.
    void reserve(PendingRequest& waiter, const Fit& fit, const Size& size);
    void start_gathering(PendingRequest& waiter, const Size& size);
    /// The guarantee that the waiter has just been given is the one that it had in `plan`. Call it
    /// in the order of service, once all reservations are back.
    void resume(PendingRequest& waiter, const SavedPlan& plan);
    /// The waiter becomes an ordinary one again.
    void withdraw(PendingRequest& waiter);
    /// Withdraws the guaranteed starts that compete with `holds` and that `winner` outranks. With
    /// no winner, all that compete.
    void displace(const PendingRequest* winner, std::span<const Hold> holds, const Window& window);
    void withdraw_gathering(const std::function<bool(const Gatherer&)>& is_affected);
    /// Withdraws those of its own user that `winner` outranks, since it may have used up the caps.
    void displace_from_caps(const PendingRequest& winner);
    /// A booking is about to be made that ends then.
    void note_end_at(Time time);
    /// Whether a withdrawal since the last call has changed who is held up by a cap.
    bool take_uncapped() { return std::exchange(has_uncapped_, false); }
    /// Whose guaranteed start has changed since the last call.
    std::set<Ticket> take_changed() { return std::exchange(changed_, {}); }

    /// Leaves out its own bookings and those that it need not respect.
    Assumptions assumptions_for(const PendingRequest& pending, Time now) const;
    /// What its user holds, and has been promised in ways that it must respect.
    Usage usage_for(const PendingRequest& pending) const;
    /// The capped waiter for which its user's caps are kept from `pending`, or null.
    const PendingRequest* claimant_ahead_of(const PendingRequest& pending) const;

    /// Gathering is booked on a location only once somebody else is after it. This books it for all
    /// who are not omitted, and returns whether that changed anything.
    bool gather_on(std::span<const LocationId> locations, const Assumptions& assumed);
    /// Lets go of what is no longer needed, now that more is free on these locations.
    void regather_on(std::span<const LocationId> locations);
    bool anyone_keeps_every_gpu() const;
    bool anyone_gathers() const { return !gathering_.empty(); }

private:
    Guarantee& add(PendingRequest& waiter, const Window& window, const Size& size);
    void remove(Guarantee& guarantee);
    bool gather_on(Guarantee& guarantee, LocationId location);
    void omit_gathering_on(const Guarantee& reserved, Time now, Assumptions& assumed) const;

    Ledger& ledger_;
    Waiters& waiters_;
    std::map<QueuePlace, Guarantee> all_;
    std::map<QueueKey, std::set<QueuePlace>> by_queue_;
    std::map<BookingId, Guarantee*> by_booking_;
    std::set<QueuePlace> gathering_;
    std::multiset<Time> starts_;
    std::set<Ticket> changed_;
    std::uint64_t last_serial_ = 0;
    bool has_uncapped_ = false;
    std::optional<Occupancy> scratch_; ///< for working out the load of one location
};

} // namespace allot::plugin
