#pragma once

#include "tools/process/task.hpp"
#include "tools/ranks/rank.hpp"

// A launcher starts the same command, `allot rank`, for every rank of a step. Each finds its slot
// and its program in a table that travels in the environment, so no file system need be shared.

namespace allot::ranks {

inline constexpr std::string_view table_variable_prefix = "ALLOT_RANK_TABLE_";

struct RankTable {
    std::string allocation;
    std::int64_t step = 0;
    std::vector<Rank> ranks;
    std::size_t first_rank = 0; ///< as the launcher numbers it, if other steps come before in a job
};

/// As entries of an environment.
process::Words variables_of(const RankTable& table);

bool has_table(const process::Words& environment);

/// What one process needs of the table.
struct Assignment {
    std::int64_t step = 0;
    RankId id;
    std::size_t rank_in_job = 0;
    process::Task task;
};

/// Reads the table, and the launcher's number for this rank, from the environment.
/// Throws InputError if either is missing.
Assignment assignment_in(process::Words environment);

} // namespace allot::ranks
