#include "tools/cli/submit/request.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <algorithm>

namespace allot::cli {

Option launcher_option(std::string& launcher) {
    return {"--launcher", "COMMAND",
            "For MPI: mpirun, mpiexec, prterun, prun, srun or flux, with any options of yours",
            &launcher};
}

InfoArray with_default_slot(InfoArray request) {
    constexpr std::array counts{PMIX_ALLOC_NUM_NODES, PMIX_ALLOC_NODE_LIST, PMIX_NUM_SLOTS,
                                ALLOT_SLOT,           PMIX_ALLOC_NUM_CPUS,  PMIX_ALLOC_CPU_LIST,
                                ALLOT_JOBSPEC};
    if (std::ranges::none_of(counts, [&](const char* key) { return find_info(request, key); }))
        request.add(PMIX_NUM_SLOTS, 1);
    return request;
}

mpi::Family ProgramFamilies::of(const std::string& program) {
    const auto [known, is_new] = known_.try_emplace(program);
    if (is_new)
        known->second = mpi::family_of_program(program);
    if (!forget_.is_set())
        forget_.set(std::chrono::milliseconds{100});
    return known->second;
}

} // namespace allot::cli
