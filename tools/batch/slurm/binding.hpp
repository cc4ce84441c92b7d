#pragma once

#include "matcher/text/idset.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/environment.hpp"

// What a task of srun's can know of the other tasks on its node. It is all inline, since the
// library that is preloaded into such tasks links nothing else of this folder.

namespace allot::batch::slurm {

inline bool is_first_on_its_node() {
    return process::variable("SLURM_LOCALID") == "0";
}

/// Slurm lists the masks of all the node's tasks, as in "0x3,0xC".
inline IdSet cpus_of_local_tasks() {
    IdSet cpus;
    if (process::variable("SLURM_CPU_BIND_TYPE") != "mask_cpu:")
        return cpus;
    const std::string masks = lower_case(process::variable("SLURM_CPU_BIND_LIST"));
    for (const std::string_view mask : split(masks, ','))
        for (std::size_t cpu = 0; cpu < 4 * mask.size(); ++cpu) {
            const char digit = mask[mask.size() - 1 - cpu / 4];
            const std::size_t bits = std::string_view("0123456789abcdef").find(digit);
            if (bits != std::string_view::npos && (bits >> cpu % 4) % 2 == 1)
                cpus.add(static_cast<std::int64_t>(cpu));
        }
    return cpus;
}

} // namespace allot::batch::slurm
