#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/wire/messages.hpp"

namespace allot::worker {

/// Makes a rank's environment from its submitter's, its node's and its slot.
class RankEnvironment {
public:
    /// A worker that `has_launcher` was started by one for its one rank, and hands that launcher's
    /// variables down.
    explicit RankEnvironment(bool has_launcher) : has_launcher_(has_launcher) {}

    process::Words of(const wire::StartRanks& start, const wire::RankSlot& slot);

private:
    void add_launchers_variables(process::Words& environment) const;
    std::string host_file(std::int64_t lines);

    const bool has_launcher_;
    const process::Words own_ = process::own_environment();
    std::map<std::int64_t, process::Descriptor> host_files_;
};

} // namespace allot::worker
