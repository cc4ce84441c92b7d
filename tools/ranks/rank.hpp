#pragma once

#include "matcher/text/idset.hpp"
#include "tools/gpus/environment.hpp"
#include "tools/process/environment.hpp"

#include <span>

namespace allot::ranks {

/// One process of a job step, and the slot that it runs on.
struct Rank {
    std::string node;
    std::string label;
    IdSet cpus;                 ///< by the kernel's numbers
    std::int64_t cpu_count = 0; ///< cores or threads, as the request counts them
    std::int64_t memory_mib = 0;
    gpus::Environment gpu_variables;
    process::Words command;
    std::string cpu_list; ///< by allot's numbers, as are
    std::string gpu_list;
};

/// A rank, as yet with no command, for each entry in the text of `allot.slots`.
std::vector<Rank> ranks_on(std::string_view slots);

/// Which process of which step a rank is.
struct RankId {
    std::string allocation; ///< the bare number
    std::size_t rank = 0;
    std::size_t size = 0;
};

/// ALLOT_ID, ALLOT_LABEL, ALLOT_RANK, ALLOT_SIZE and the GPU variables, as entries of an
/// environment. Call it on the rank's node.
process::Words variables_for(const RankId& id, const std::string& label,
                             const gpus::Environment& gpu_variables);

/// The number that its launcher has given this process.
std::optional<std::int64_t> rank_from_launcher(const process::Words& environment);

/// What its batch system calls this node, or else the host's short name.
const std::string& name_of_this_host();
bool is_this_host(std::string_view node);

} // namespace allot::ranks
