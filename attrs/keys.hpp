#pragma once

// Keys that PMIx 4's headers lack. Their strings are the same in every release that has them.

namespace allot {

inline constexpr const char* key_begin = "pmix.alloc.begin";         ///< PMIX_ALLOC_BEGIN
inline constexpr const char* key_block = "pmix.alloc.blk";           ///< PMIX_ALLOC_RES_BLOCK
inline constexpr const char* key_block_count = "pmix.alloc.nblks";   ///< PMIX_ALLOC_NUM_BLOCKS
inline constexpr const char* key_dependency = "pmix.alloc.depend";   ///< PMIX_ALLOC_DEPENDENCY
inline constexpr const char* key_exclude = "pmix.alloc.exclude";     ///< PMIX_ALLOC_EXCLUDE
inline constexpr const char* key_inheritance = "pmix.alloc.inhrt";   ///< PMIX_ALLOC_INHERITANCE
inline constexpr const char* key_lend = "pmix.alloc.lend";           ///< PMIX_ALLOC_LEND
inline constexpr const char* key_not_waiting = "pmix.alloc.notwait"; ///< PMIX_ALLOC_NOT_WAITING
inline constexpr const char* key_preemptible = "pmix.alloc.preempt"; ///< PMIX_ALLOC_PREEMPTIBLE
inline constexpr const char* key_share = "pmix.alloc.share";         ///< PMIX_ALLOC_SHARE
inline constexpr const char* key_target = "pmix.alloc.tgt";          ///< PMIX_ALLOC_TARGET
inline constexpr const char* key_warning = "pmix.alloc.wtmo";        ///< PMIX_ALLOC_WARN_TIMEOUT

inline constexpr const char* key_query_allocation = "pmix.query.allc"; ///< PMIX_QUERY_ALLOCATION

} // namespace allot
