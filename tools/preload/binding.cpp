#include "tools/preload/binding.hpp"

#include "matcher/text/words.hpp"

#include <set>

namespace allot::preload {
namespace {

/// Open MPI 4 lists this host's ranks as text, and PRRTE as processes, other jobs' among them.
std::set<std::int64_t> local_ranks(std::string_view nspace, Infos job) {
    std::set<std::int64_t> ranks;
    if (const pmix_info_t* peers = find_info(job, PMIX_LOCAL_PEERS))
        for (const std::string_view rank : split(read_text(*peers), ','))
            ranks.insert(to_integer(rank).value_or(-1));

    const pmix_info_t* procs = find_info(job, PMIX_LOCAL_PROCS);
    if (procs != nullptr && procs->value.type == PMIX_DATA_ARRAY) {
        const pmix_data_array_t& array = *procs->value.data.darray;
        for (const pmix_proc_t& proc :
             std::span{static_cast<pmix_proc_t*>(array.array), array.size})
            if (proc.nspace == nspace)
                ranks.insert(proc.rank);
    }
    return ranks;
}

} // namespace

Bindings bindings_in(std::string_view nspace, Infos job) {
    const std::set<std::int64_t> local = local_ranks(nspace, job);
    Bindings bindings;
    for (const pmix_info_t& info : job) {
        if (key_of(info) != PMIX_PROC_DATA)
            continue;
        const pmix_info_t* rank = find_info(read_infos(info), PMIX_RANK);
        const pmix_info_t* cpuset = find_info(read_infos(info), PMIX_CPUSET);
        if (rank != nullptr && local.contains(rank->value.data.rank))
            bindings[rank->value.data.rank] =
                IdSet::parse(cpuset != nullptr ? read_text(*cpuset) : "");
    }
    return bindings;
}

IdSet cpus_of(const Bindings& bindings) {
    IdSet cpus;
    for (const auto& [rank, own] : bindings)
        cpus.add(own);
    return cpus;
}

} // namespace allot::preload
