#pragma once

#include "plugin/calendar/booking.hpp"

#include <map>
#include <string>

namespace allot::plugin {

/// Where searches for a first fit have failed. A further booking only takes room away, so they
/// would fail there again, and so would those for more, or for longer. Without this, each request
/// would look at every gap of a full calendar.
class Misses {
public:
    /// This count fits in no window of this length that starts at `from` or later, and before `to`.
    struct Span {
        Moment from;
        Moment to;
        double length = 0;
        Amount count = 0;
    };

    /// Requests of one kind differ in nothing but their times and one count.
    void add(const std::string& kind, const Span& span);
    /// Those that hold for this length and count, the last to begin first.
    std::vector<Span> of(const std::string& kind, double length, Amount count) const;
    /// Some of the booking has come free.
    void forget(const Booking& freed);
    void clear() { by_kind_.clear(); }

private:
    std::map<std::string, std::vector<Span>> by_kind_;
};

} // namespace allot::plugin
