#pragma once

#include "attrs/info.hpp"
#include "plugin/schedule/scheduler.hpp"

#include <string>
#include <string_view>

namespace allot::plugin {

/// One key of a query. What follows throws Refusal or InputError if the qualifiers do not serve.
struct Question {
    Scheduler& scheduler;
    std::string_view key;
    Infos qualifiers;
    std::string_view nspace;    ///< of the caller, as far as PMIx says
    std::string_view host_keys; ///< to be listed among the supported keys
};

const Cluster& cluster_of(const Question& question);

/// An empty name stands for the only node, or else this machine.
LocationId host_named(const Cluster& cluster, const std::string& name);

/// Text, or a number in decimal. Empty if it is not there.
std::string qualifier(const Question& question, std::string_view key);

/// From PMIX_ALLOC_ID or PMIX_SESSION_ID, or else 0. The bare number is enough to read.
Number number_in(const Question& question);
/// PMIX_ALLOC_REQ_ID, which must be there.
std::string name_in(const Question& question);
bool names_an_allocation(const Question& question);
const Allocation& allocation_in(const Question& question);

/// Whether the libpmix in use can send values of this type.
bool can_send(pmix_data_type_t type);

} // namespace allot::plugin
