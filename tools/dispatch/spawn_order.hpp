#pragma once

#include "attrs/info.hpp"
#include "tools/wire/messages.hpp"

namespace allot::dispatch {

/// What the arguments of PMIx_Spawn ask for.
struct SpawnOrder {
    wire::Submit task;
    /// Whether each stream goes to the parent through PMIx, and not to this process's own.
    bool forwards_output = false;
    bool forwards_error = false;
};

/// Throws InputError, or Refusal for a required attribute that it does not know.
SpawnOrder read_spawn(Infos job, std::span<const pmix_app_t> apps);

} // namespace allot::dispatch
