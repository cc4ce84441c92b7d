#include "plugin/query/question.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "plugin/query/status.hpp"

#include <pmix.h>

namespace allot::plugin {

const Cluster& cluster_of(const Question& question) {
    return question.scheduler.ledger().cluster();
}

LocationId host_named(const Cluster& cluster, const std::string& name) {
    if (name.empty() && cluster.hosts().size() == 1)
        return cluster.hosts().front();
    const std::string meant = name.empty() ? own_host_name() : name;
    if (const std::optional<LocationId> host = cluster.resolve_host(meant))
        return *host;
    throw Refusal(PMIX_ERR_NOT_FOUND, "the cluster has no node " + quote(meant));
}

std::string qualifier(const Question& question, std::string_view key) {
    const pmix_info_t* info = find_info(question.qualifiers, key);
    if (!info)
        return {};
    return info->value.type == PMIX_STRING ? std::string(trim(read_text(*info)))
                                           : std::to_string(read_integer(*info));
}

Number number_in(const Question& question) {
    for (const char* key : {PMIX_ALLOC_ID, PMIX_SESSION_ID})
        if (const std::string id = qualifier(question, key); !id.empty())
            return AllocationId::parse(id).number;
    return 0;
}

std::string name_in(const Question& question) {
    std::string name = qualifier(question, PMIX_ALLOC_REQ_ID);
    if (name.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM, "it takes PMIX_ALLOC_ID or PMIX_ALLOC_REQ_ID");
    return name;
}

bool names_an_allocation(const Question& question) {
    return find_info(question.qualifiers, PMIX_ALLOC_ID) ||
           find_info(question.qualifiers, PMIX_SESSION_ID) ||
           find_info(question.qualifiers, PMIX_ALLOC_REQ_ID);
}

const Allocation& allocation_in(const Question& question) {
    const Ledger& ledger = question.scheduler.ledger();
    const Number number = number_in(question);
    const Allocation* allocation =
        number != 0 ? ledger.find(number)
                    : find_by_name(ledger, name_in(question), qualifier(question, PMIX_NSPACE));
    if (!allocation)
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no such allocation");
    return *allocation;
}

bool can_send(pmix_data_type_t type) {
    return std::string_view{PMIx_Data_type_string(type)}.starts_with("PMIX_");
}

} // namespace allot::plugin
