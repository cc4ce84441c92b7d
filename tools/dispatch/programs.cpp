#include "tools/dispatch/programs.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::dispatch {

std::vector<wire::RankSlot> assign_programs(std::span<const wire::RankProgram> programs,
                                            std::span<const ranks::Rank> slots) {
    for (const wire::RankProgram& program : programs)
        if (!program.label.empty() &&
            std::ranges::count(slots, program.label, &ranks::Rank::label) == 0)
            throw InputError(fmt::format("no slot has the label {}", quote(program.label)));
    std::vector<std::int64_t> used(programs.size());
    std::vector<wire::RankSlot> assigned;
    for (const ranks::Rank& slot : slots) {
        const auto takes_it = [&](std::size_t index) {
            const wire::RankProgram& program = programs[index];
            return (program.label.empty() || program.label == slot.label) &&
                   (program.count == 0 || used[index] < program.count);
        };
        std::size_t index = 0;
        while (index < programs.size() && !takes_it(index))
            ++index;
        if (index == programs.size() && programs.back().count > 0)
            break;
        if (index == programs.size())
            throw InputError(
                fmt::format("no program is named for the slots {}", quote(slot.label)));
        ++used[index];
        assigned.push_back({std::ssize(assigned), slot.label, slot.cpus.text(), slot.cpu_count,
                            slot.memory_mib, slot.gpu_variables, index});
    }
    if (used.back() < programs.back().count)
        throw InputError(
            fmt::format("{} are too few for the programs", counted(std::ssize(slots), "slot")));
    return assigned;
}

} // namespace allot::dispatch
