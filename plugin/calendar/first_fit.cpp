#include "plugin/calendar/first_fit.hpp"

#include <algorithm>
#include <iterator>

namespace allot::plugin {
namespace {

/// Walks from `start` by `next`, in strides that double, to the first moment that `stops`, which
/// must then hold for all further ones too. Returns the moment before that, or else the last.
template <class Next, class Stops>
Moment last_before_stop(Moment start, Next next, Stops stops) {
    std::vector<Moment> ahead;
    for (std::size_t stride = 1;; stride *= 2) {
        ahead.clear();
        for (auto moment = next(start); moment; moment = next(*moment)) {
            ahead.push_back(*moment);
            if (ahead.size() == stride)
                break;
        }
        if (ahead.empty())
            return start;
        if (stops(ahead.back())) {
            const auto stop = std::partition_point(ahead.begin(), ahead.end() - 1,
                                                   [&](Moment moment) { return !stops(moment); });
            return stop == ahead.begin() ? start : *std::prev(stop);
        }
        start = ahead.back();
    }
}

class FitSearch {
public:
    FitSearch(const Calendar& calendar, const FitQuery& query)
        : calendar_(calendar), index_(calendar.index()), query_(query),
          limit_(calendar.capacity() - query.need) {
        for (const Assumptions::Omitted& omitted : query.assumed.omitted)
            if (const Booking& booking = index_.find(omitted.booking)->booking;
                booking.kind == BookingKind::reservation)
                profile_ends_ = std::min(profile_ends_, Moment::after(booking.from));
    }

    std::optional<Fit> run() {
        const Moment first = Moment::before(query_.not_before);
        const bool learns = !query_.kind.empty() && query_.assumed.omitted.empty() &&
                            query_.assumed.added.empty() && query_.cut_off == never;
        if (learns)
            misses_ = calendar_.misses().of(query_.kind, query_.length, query_.count);
        std::optional<Moment> moment = first;
        while (!best_ && moment && (moment = first_with_room(*moment)) && *moment < query_.before)
            moment = next_end(search_from(*moment));
        if (learns && best_ && first < best_->window.from && !query_.is_late)
            calendar_.misses().add(query_.kind,
                                   {first, best_->window.from, query_.length, query_.count});
        return std::move(best_);
    }

private:
    Time until(Moment from) const { return std::min(from.time + query_.length, query_.cut_off); }

    bool fits(Moment from) {
        const Window window{from, until(from)};
        std::optional<Placement> placement =
            query_.place(calendar_.during(window, query_.assumed, query_.view));
        if (placement && (!best_ || from < best_->window.from))
            best_ = {window, std::move(*placement)};
        return placement.has_value();
    }

    /// Tries the moments from `first` on whose windows take in no further booking. Among those,
    /// resources only come free, so they can be bisected. Returns the last that failed.
    Moment search_from(Moment first) {
        const Time further = next_start(until(first));
        if (const auto last = previous_end(query_.before);
            query_.is_late && last && first < *last && until(*last) <= further) {
            if (fits(*last))
                last_before_stop(
                    *last, [&](Moment moment) { return previous_from(first, moment); },
                    [&](Moment moment) { return !fits(moment); });
            return *last;
        }
        if (fits(first))
            return first;
        const auto next = [&](Moment moment) {
            const std::optional<Moment> end = next_end(moment);
            return end && *end < query_.before && until(*end) <= further ? end : std::nullopt;
        };
        return last_before_stop(first, next, [&](Moment moment) { return fits(moment); });
    }

    /// Each call must ask about a later moment than the last.
    Moment past_misses(Moment from) {
        for (; !misses_.empty() && misses_.back().from <= from; misses_.pop_back())
            from = std::max(from, misses_.back().to);
        return from;
    }

    /// The first moment from `from` on that neither totals nor earlier searches rule out.
    std::optional<Moment> first_with_room(Moment from) {
        const Profile& profile = index_.profile();
        while ((from = past_misses(from)) < profile_ends_) {
            if (!profile.at(from).fits_in(limit_))
                from = std::min(profile.first_within(limit_, from).value_or(profile_ends_),
                                profile_ends_);
            const std::optional<Moment> over = profile.first_over(limit_, from);
            if (!over || *over >= std::min(Moment::before(until(from)), profile_ends_))
                break;
            from = *over;
        }
        return from.time == never ? std::nullopt : std::optional(from);
    }

    std::optional<Moment> next_end(Moment after) const {
        const auto found =
            index_.by_end().upper_bound({after, std::numeric_limits<BookingId>::max()});
        Moment next = found == index_.by_end().end() ? eventually : found->first.first;
        for (const Assumptions::Added& added : query_.assumed.added)
            if (added.booking.end() > after)
                next = std::min(next, added.booking.end());
        return next.time == never ? std::nullopt : std::optional(next);
    }

    std::optional<Moment> previous_end(Moment before) const {
        const auto found = index_.by_end().lower_bound({before, 0});
        if (found == index_.by_end().begin() || !query_.assumed.added.empty())
            return std::nullopt;
        return std::prev(found)->first.first;
    }

    /// Goes back through the ends to `first`, which need not be one.
    std::optional<Moment> previous_from(Moment first, Moment moment) const {
        if (moment <= first)
            return std::nullopt;
        return std::max(previous_end(moment).value_or(first), first);
    }

    Time next_start(Time from) const {
        auto found = index_.by_start().lower_bound({from, 0});
        while (found != index_.by_start().end() && query_.assumed.omits(found->second->id))
            ++found;
        Time next = found == index_.by_start().end() ? never : found->first.first;
        for (const Assumptions::Added& added : query_.assumed.added)
            if (added.booking.from >= from)
                next = std::min(next, added.booking.from);
        return next;
    }

    const Calendar& calendar_;
    const BookingIndex& index_;
    const FitQuery& query_;
    const Totals limit_;
    /// From here on the profile counts a reservation that is omitted, so it rules nothing out.
    Moment profile_ends_ = Moment::before(never);
    std::vector<Misses::Span> misses_; ///< still ahead, the nearest last
    std::optional<Fit> best_;
};

} // namespace

std::optional<Fit> first_fit(const Calendar& calendar, const FitQuery& query) {
    return FitSearch(calendar, query).run();
}

} // namespace allot::plugin
