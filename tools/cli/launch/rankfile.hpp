#pragma once

#include "matcher/graph/gpus.hpp"

#include <span>
#include <string>

// The files that tell mpirun where ranks go.

namespace allot::cli {

struct RankPlace {
    std::string node;
    std::string cpus; ///< logical indexes, as mpirun wants them
    GpuSelection gpus;
};

/// A line for each host, in order of first appearance, with a slot for each rank there.
std::string hostfile_text(std::span<const RankPlace> ranks);

/// A line for each rank. Its GPUs are in a comment, which mpirun passes over.
std::string rankfile_text(std::span<const RankPlace> ranks);

/// The GPUs that a rankfile gives to a rank. Throws InputError.
GpuSelection gpus_of_rank(std::string_view rankfile, std::int64_t rank);

} // namespace allot::cli
