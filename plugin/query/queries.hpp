#pragma once

#include "plugin/query/question.hpp"

#include <vector>

namespace allot::plugin {

bool is_query_key(std::string_view key);
std::vector<std::string_view> query_keys();

/// Answers any key but allot.explain, which takes a turn in the scheduler. Throws Refusal.
Info answer_query(const Question& question);

} // namespace allot::plugin
