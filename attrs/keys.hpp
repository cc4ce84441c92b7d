#pragma once

// Keys that PMIx 4's headers lack. Their strings are the same in every release that has them.

namespace allot {

inline constexpr const char* key_exclude = "pmix.alloc.exclude";       ///< PMIX_ALLOC_EXCLUDE
inline constexpr const char* key_lend = "pmix.alloc.lend";             ///< PMIX_ALLOC_LEND
inline constexpr const char* key_warning = "pmix.alloc.wtmo";          ///< PMIX_ALLOC_WARN_TIMEOUT
inline constexpr const char* key_query_allocation = "pmix.query.allc"; ///< PMIX_QUERY_ALLOCATION

} // namespace allot
