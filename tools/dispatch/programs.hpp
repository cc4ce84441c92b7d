#pragma once

#include "tools/ranks/rank.hpp"
#include "tools/wire/messages.hpp"

namespace allot::dispatch {

/// Gives each slot its rank and its program. Throws InputError if a slot or a label is left over.
std::vector<wire::RankSlot> assign_programs(std::span<const wire::RankProgram> programs,
                                            std::span<const ranks::Rank> slots);

} // namespace allot::dispatch
