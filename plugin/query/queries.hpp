#pragma once

#include "attrs/info.hpp"
#include "plugin/schedule/scheduler.hpp"

namespace allot::plugin {

struct Question {
    Scheduler& scheduler;
    std::string_view key;
    Infos qualifiers;
    std::string_view nspace;    ///< of the caller, as far as PMIx says
    std::string_view host_keys; ///< to be listed among the supported keys
};

bool is_query_key(std::string_view key);
std::vector<std::string_view> query_keys();

/// Answers any key but allot.explain, which takes a turn in the scheduler. Throws Refusal.
Info answer_query(const Question& question);

} // namespace allot::plugin
