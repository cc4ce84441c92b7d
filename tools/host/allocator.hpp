#pragma once

#include <pmix_common.h>

#include <span>

namespace allot::host {

/// What a Server asks of whoever decides. Each call means what its namesake in allot.h does, and
/// none may throw.
class Allocator {
public:
    Allocator() = default;
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;
    virtual ~Allocator() = default;

    virtual pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                                   std::span<const pmix_info_t> request, pmix_info_cbfunc_t reply,
                                   void* reply_data) = 0;
    virtual pmix_status_t query(pmix_proc_t* client, std::span<pmix_query_t> queries,
                                pmix_info_cbfunc_t reply, void* reply_data) = 0;
    virtual void identify(const char* nspace, uid_t uid) = 0;
    virtual void gone(const pmix_proc_t& proc) = 0;
    virtual void stop() = 0;
};

} // namespace allot::host
