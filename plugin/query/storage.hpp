#pragma once

#include "plugin/query/question.hpp"

namespace allot::plugin {

// Keys that PMIx 4's headers lack, or spell otherwise than the Standard does.
inline constexpr const char* key_capacity_in_bytes = "pmix.strg.caplim";
inline constexpr const char* key_capacity_in_mebibytes = "pmix.strg.cap";

Info storage_list(const Question& question);
/// Answers PMIX_STORAGE_CAPACITY_USED and the two keys above.
Info storage_capacity(const Question& question);

} // namespace allot::plugin
