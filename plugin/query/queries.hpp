#pragma once

#include "plugin/query/question.hpp"

#include <vector>

#include <span>

namespace allot::plugin {

struct QueryRow {
    std::string_view key;
    Info (*answer)(const Question&);
    std::string_view qualifiers; ///< with commas
    // The rest is for docs/reference.md, which `make tables` brings up to date.
    std::string_view name;
    std::string_view takes;
    std::string_view gives;
};

bool is_query_key(std::string_view key);
std::span<const QueryRow> query_table();

/// Answers any key but allot.explain, which takes a turn in the scheduler. Throws Refusal.
Info answer_query(const Question& question);

} // namespace allot::plugin
