#include "attrs/answer.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <utility>

namespace allot {

InfoArray grant_answer(const Granted& granted) {
    // One thread held without its core cannot be told in cores, and all nodes must count alike.
    const bool by_thread = granted.hwthreads || std::ranges::any_of(granted.hosts, [](auto& held) {
                               return held.resources->by_thread;
                           });

    std::string names;
    std::string counts;
    std::string lists;
    std::uint64_t total = 0;
    const HostResources* previous = nullptr;
    std::string list;
    for (const GrantedHost& held : granted.hosts) {
        if (previous) {
            names += ',';
            counts += ',';
            lists += ';';
        }
        const IdSet& cpus = by_thread ? held.resources->threads : held.resources->cores;
        if (std::exchange(previous, held.resources) != held.resources)
            list = cpus.text();
        names += granted.cluster.location(held.host).name;
        append_number(counts, cpus.size());
        lists += list;
        total += cpus.size();
    }
    const std::int64_t slots =
        granted.slots + std::ranges::count(granted.hosts, 0, &GrantedHost::slots);

    InfoArray answer;
    answer.reserve(10);
    answer.add(PMIX_ALLOC_ID, granted.allocation_id);
    if (!granted.request_id.empty())
        answer.add(PMIX_ALLOC_REQ_ID, granted.request_id);
    answer.add(PMIX_ALLOC_NUM_NODES, std::uint64_t{granted.hosts.size()});
    answer.add(PMIX_ALLOC_NODE_LIST, std::move(names));
    answer.add(PMIX_ALLOC_NUM_CPUS, total);
    answer.add(PMIX_ALLOC_NUM_CPU_LIST, std::move(counts));
    answer.add(PMIX_ALLOC_CPU_LIST, std::move(lists));
    answer.add(PMIX_NUM_SLOTS, static_cast<std::uint32_t>(slots));
    std::string_view id = granted.allocation_id;
    if (const auto number = to_integer(take_until(id, '.')))
        answer.add(PMIX_SESSION_ID, static_cast<std::uint32_t>(*number));
    return answer;
}

InfoArray refusal_answer(std::string_view reason, std::string_view request_id) {
    InfoArray answer;
    if (!reason.empty())
        answer.add(ALLOT_REASON, reason);
    if (!request_id.empty())
        answer.add(PMIX_ALLOC_REQ_ID, request_id);
    return answer;
}

} // namespace allot
