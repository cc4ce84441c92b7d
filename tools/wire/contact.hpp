#pragma once

#include "tools/events/loop.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace allot::wire {

/// Leads submitters to the dispatcher of an `allot run` or `allot wrap`.
inline constexpr const char* dispatcher_variable = "ALLOT_DISPATCHER";
/// Leads a worker to the dispatcher that has had it started.
inline constexpr const char* worker_variable = "ALLOT_WORKER";
/// Seconds of silence after which a node counts as lost.
inline constexpr const char* timeout_variable = "ALLOT_WORKER_TIMEOUT";

/// All that it takes to reach a dispatcher, and so a secret.
struct Contact {
    std::string server = "-"; ///< whose grants it runs tasks on, as that server's URI begins
    std::string key;          ///< the CURVE secret key that both ends prove they have, in Z85
    std::vector<std::string> addresses; ///< the first is for this host

    std::string text() const;
    /// Throws InputError, also if another release of allot has written it.
    static Contact parse(std::string_view text);
};

/// How long each end bears the other's silence. A worker that is cut off has ended its ranks before
/// the dispatcher gives it up: `beat + disconnect + last_grace` is less than `lost`.
struct Patience {
    events::Seconds lost{120};

    /// Throws InputError.
    static Patience from_environment();

    events::Seconds beat() const { return lost / 24; }
    events::Seconds set_aside() const { return lost / 8; }
    events::Seconds disconnect() const { return lost * 3 / 4; }
    events::Seconds last_grace() const { return lost / 12; }
};

} // namespace allot::wire
