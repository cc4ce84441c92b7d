#pragma once

#include "attrs/replies.hpp"
#include "tools/process/descriptor.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace allot::preload {

/// Whoever decides, for this launcher, who holds what.
class Authority {
public:
    Authority() = default;
    Authority(const Authority&) = delete;
    Authority& operator=(const Authority&) = delete;
    virtual ~Authority() = default;

    // These two behave as the upcalls in allot.h. The query has one key.
    virtual pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                                   Infos request, pmix_info_cbfunc_t cbfunc, void* cbdata) = 0;
    virtual pmix_status_t query(pmix_proc_t* client, pmix_query_t& query, pmix_info_cbfunc_t cbfunc,
                                void* cbdata) = 0;

    /// A job starts on this host, bound to `cpus`, which may be none. Returns once they can no
    /// longer be granted, and throws if they still can.
    virtual void started(const pmix_proc_t& job, const std::string& cpus) = 0;
    /// A process has ended, or with PMIX_RANK_WILDCARD, all of its job on this host.
    virtual void gone(const pmix_proc_t& proc) = 0;
    /// What queries call a job's namespace.
    virtual std::string listed_name(std::string_view nspace) const = 0;
    /// While any process holds this open, the launcher does not count as gone, even if it is
    /// killed.
    virtual process::Descriptor lifeline() { return process::Descriptor{}; }
    /// Answers all who wait. Comes before PMIx_server_finalize.
    virtual void stop() = 0;
};

/// Takes an event for `target`, on any thread.
using EventSink = std::function<void(pmix_status_t event, const pmix_proc_t& target, InfoArray)>;

inline void notify_peer(pmix_status_t event, const pmix_proc_t& target, InfoArray details) {
    notify(event, target, std::move(details));
}

/// The plugin itself, inside the launcher. Throws if it refuses the cluster.
std::unique_ptr<Authority> embedded_authority(const std::string& cluster, bool verbose,
                                              EventSink events);

/// An allotd, reached through a process that runs `relay`.
std::unique_ptr<Authority> relayed_authority(std::vector<std::string> relay,
                                             EventSink events = notify_peer);

} // namespace allot::preload
