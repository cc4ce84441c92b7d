#pragma once

#include "tools/wire/messages.hpp"

namespace allot::worker {

/// Makes a rank's environment from its submitter's, its node's and its slot.
class RankEnvironment {
public:
    /// A worker that `has_launcher` was started by one for its one rank, and hands that launcher's
    /// variables down.
    explicit RankEnvironment(bool has_launcher) : has_launcher_(has_launcher) {}

    process::Words of(const wire::StartRanks& start, const wire::RankSlot& slot) const;

private:
    void describe_slot(const wire::StartRanks& start, const wire::RankSlot& slot,
                       process::Words& environment) const;
    /// They win over the slot's `variables` too.
    void add_launchers_variables(process::Words& environment, process::Words& variables) const;

    const bool has_launcher_;
    const process::Words own_ = process::own_environment();
};

} // namespace allot::worker
