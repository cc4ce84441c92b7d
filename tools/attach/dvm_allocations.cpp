#include "tools/attach/dvm_allocations.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace allot::attach {

std::int64_t number_in(const pmix::Reply& infos) {
    return to_integer(infos.find(PMIX_ALLOC_ID) ? infos.allocation() : infos.text(PMIX_SESSION_ID))
        .value_or(0);
}

/// To PRRTE a slot is a CPU.
NodeSlots nodes_in(const pmix::Reply& answer) {
    const std::string names = answer.text(PMIX_ALLOC_NODE_LIST);
    const std::string counts = answer.text(PMIX_ALLOC_NUM_CPU_LIST);
    NodeSlots nodes;
    std::string_view rest = counts;
    for (const std::string_view name : split(names, ','))
        nodes.emplace(name, to_integer(take_until(rest, ',')).value_or(0));
    return nodes;
}

std::optional<DvmAllocation> DvmAllocations::find(std::int64_t number) const {
    const std::scoped_lock lock{mutex_};
    const auto entry = allocations_.find(number);
    return entry == allocations_.end() ? std::nullopt : std::optional{entry->second};
}

/// PRRTE's clients are new processes each time, which name nodes or repeat a request id. PRRTE
/// tells any of them the whole ids, so finding one for them gives nothing away.
std::optional<DvmAllocation> DvmAllocations::meant_by(const pmix::Reply& request,
                                                      const pmix_proc_t& rank) const {
    if (request.find(PMIX_ALLOC_ID) || request.find(PMIX_SESSION_ID))
        return find(number_in(request));
    const pmix_info_t* list = request.find(PMIX_ALLOC_NODE_LIST);
    const std::vector<std::string> nodes =
        expand_hostlist(list && list->value.type == PMIX_STRING ? read_text(*list) : "");
    const std::string name = request.text(PMIX_ALLOC_REQ_ID);
    // The strongest comes first.
    const auto signs_of = [&](const DvmAllocation& allocation) {
        const auto is_named = [&](const auto& node) {
            return same_host(node.first, nodes.front());
        };
        return std::array{!nodes.empty() && std::ranges::any_of(allocation.nodes, is_named),
                          !name.empty() && allocation.name == name,
                          std::string_view{allocation.rank.nspace} == rank.nspace};
    };

    const std::scoped_lock lock{mutex_};
    std::array<bool, 3> best{};
    std::vector<const DvmAllocation*> candidates;
    for (const auto& [number, allocation] : allocations_) {
        if (const auto signs = signs_of(allocation); signs > best) {
            best = signs;
            candidates = {&allocation};
        } else if (signs == best && !candidates.empty()) {
            candidates.push_back(&allocation);
        }
    }
    // For some nodes the newest will do, but a whole allocation is never guessed at.
    if (candidates.size() > 1 && !request.find(PMIX_ALLOC_NUM_NODES) && nodes.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM, "several allocations could be meant; give PMIX_ALLOC_ID");
    return candidates.empty() ? std::nullopt : std::optional{*candidates.back()};
}

void DvmAllocations::store(const DvmAllocation& allocation) {
    const std::scoped_lock lock{mutex_};
    allocations_.insert_or_assign(allocation.number, allocation);
}

NodeSlots DvmAllocations::shrink(std::int64_t number, const NodeSlots& kept) {
    const std::scoped_lock lock{mutex_};
    const auto entry = allocations_.find(number);
    if (entry == allocations_.end())
        return {};
    NodeSlots freed = std::exchange(entry->second.nodes, kept);
    if (kept.empty())
        allocations_.erase(entry);
    for (const auto& other : allocations_)
        for (const auto& node : other.second.nodes)
            freed.erase(node.first);
    return freed;
}

} // namespace allot::attach
