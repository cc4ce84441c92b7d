#include "plugin/queue/wait_reason.hpp"

#include "matcher/text/duration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::plugin {

std::string_view name_of(WaitCause cause) {
    constexpr std::array names{"resources", "reserved",   "lent",     "borrowed", "cap",
                               "begin",     "dependency", "deadlock", "search",   "cluster"};
    return names[static_cast<std::size_t>(cause)];
}

std::string describe(const WaitReason& reason, Time now) {
    const bool is_ahead = reason.time != never && reason.time > now;
    const std::string left = format_duration(is_ahead ? reason.time - now : 0);
    const std::string at_most = is_ahead ? ", and can be had for at most " + left : "";
    switch (reason.cause) {
    case WaitCause::reserved:
        return fmt::format("what it needs is kept for request {}{}", reason.other, at_most);
    case WaitCause::lent:
        return fmt::format("what it needs is only lent, by allocation {}{}", reason.other, at_most);
    case WaitCause::borrowed:
        return is_ahead ? "what was lent is in use, and is not yet due"
                        : "what was lent is still in use";
    case WaitCause::begin:
        return "its begin time is in " + left;
    case WaitCause::dependency:
        return fmt::format("it waits for allocation {} to be released", reason.other);
    case WaitCause::deadlock:
        return fmt::format("it needs what allocation {0} holds, and allocation {0} is itself "
                           "waiting to extend into this one",
                           reason.other);
    case WaitCause::search:
        return "the search for a placement goes on";
    case WaitCause::cluster:
        return "the cluster has changed and cannot hold it, so it waits until that is corrected or "
               "it is cancelled: " +
               reason.detail;
    case WaitCause::resources:
    case WaitCause::cap:
        break;
    }
    return reason.detail;
}

} // namespace allot::plugin
