#pragma once

#include "plugin/calendar/booking.hpp"

#include <string>
#include <string_view>

namespace allot::plugin {

/// The names in backquotes are those of WaitReason's fields.
enum class WaitCause : std::uint8_t {
    resources,  ///< others hold what it needs
    reserved,   ///< what it needs is kept for the waiter `other`, from `time`
    lent,       ///< what it needs is lent by the allocation `other`, until `time`
    borrowed,   ///< what it wants back is in use, and is due at `time`
    cap,        ///< its user holds too much
    begin,      ///< it is not to start before `time`
    dependency, ///< the allocation `other` has not ended
    deadlock,   ///< it and the allocation `other` each wait to extend into the other
    search,     ///< the matcher has not decided yet
    cluster,    ///< the cluster has changed, and cannot hold it
};

/// Why a request cannot start now.
struct WaitReason {
    WaitCause cause = WaitCause::resources;
    std::string detail; ///< the numbers, for `resources`, `cap` and `cluster`
    Number other = 0;
    Time time = never;
};

/// One word, for programs.
std::string_view name_of(WaitCause cause);

/// One sentence, for people.
std::string describe(const WaitReason& reason, Time now);

} // namespace allot::plugin
