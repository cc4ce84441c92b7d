#pragma once

#include "plugin/ledger/names.hpp"

#include <memory>
#include <vector>

namespace allot::plugin {

/// What an allocation was granted, kept for as long as the cluster gives it something else: less,
/// or the same under other names. Reloads and restarts start from this, so a mistake in the
/// cluster file does no lasting harm.
struct Promise {
    SavedMatches matches;
    /// What it does not have. For a pool, the amount is the shortfall.
    SavedMatches missing;
    /// Where the cluster has some of what is missing, but none of it is free.
    std::vector<LocationId> contested;
};

/// The promise that remains when the holder changes `before` to `after`: what it then has, and
/// what is still missing of the hosts and slots that it keeps. Null if nothing is missing.
std::shared_ptr<const Promise> promise_after(const Promise& promise, const Holding& before,
                                             const Holding& after, ResourceNames& names);

} // namespace allot::plugin
