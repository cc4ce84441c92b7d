#pragma once

#include "plugin/calendar/booking.hpp"

#include <map>
#include <string>

namespace allot::plugin {

/// Where searches for a first fit have failed. A further booking only takes room away, so they
/// would fail there again, and so would those for a longer time. Without this, each request would
/// look at every gap of a full calendar.
class Misses {
public:
    /// No window of this length fits that starts at `from` or later, and before `to`.
    struct Span {
        Moment from;
        Moment to;
        double length = 0;
    };

    /// Requests of one kind differ in nothing but their times.
    void add(const std::string& kind, const Span& span);
    /// Those that hold for this length, the last to begin first.
    std::vector<Span> of(const std::string& kind, double length) const;
    /// Some of the booking has come free.
    void forget(const Booking& freed);
    void clear() { by_kind_.clear(); }

private:
    std::map<std::string, std::vector<Span>> by_kind_;
};

} // namespace allot::plugin
