#pragma once

#include "attrs/info.hpp"
#include "tools/attach/dvm_allocations.hpp"
#include "tools/events/background_loop.hpp"
#include "tools/pmix/connection.hpp"

#include <functional>
#include <map>
#include <string>

namespace allot::attach {

/// Keeps an attached PRRTE 5 on exactly the nodes that it was granted. PRRTE acts on the replies of
/// its scheduler, so this rewrites them, and it takes back what an allocation loses otherwise.
/// All of that happens on one thread, in the order of the plugin's decisions.
class Dvm {
public:
    /// Is called once, on PMIx's progress thread.
    using Then = std::function<void(pmix::Reply)>;
    /// Passes a request to the plugin, in the name of a rank.
    using Send = std::function<void(const pmix_proc_t&, pmix_alloc_directive_t, Infos, Then)>;

    struct Request {
        pmix_proc_t rank;      ///< the plugin's name for the process that asks
        pmix_proc_t requestor; ///< PRRTE's name for it
        pmix_alloc_directive_t directive;
        pmix::Reply attributes;
    };

    Dvm(Send send, std::function<void(const std::string&)> warn)
        : send_(std::move(send)), warn_(std::move(warn)) {}

    /// Throws Refusal or InputError, and then does not call `then`.
    void allocate(const Request& request, const Then& then);

    /// Passes an event on to a process of the DVM, and takes back what it says is lost.
    void follow_event(pmix_status_t event, const pmix_proc_t& requestor,
                      const pmix::Reply& details);
    /// Follows a release that did not come through PRRTE.
    void follow_release(const pmix::Reply& request, const pmix::Reply& answer);

    /// Call it before PMIx is finalized.
    void stop() { loop_.stop(); }

private:
    pmix::Reply grow(const Request& request, const pmix::Reply& grant);
    void shrink(const Request& request, std::int64_t number, const pmix::Reply& answer,
                const Then& reply);
    SessionId ensure_session(const DvmAllocation& allocation, const pmix_proc_t& owner);
    void take_back(std::int64_t number, const NodeSlots& kept);
    void watch_session(std::int64_t number);

    Send send_;
    std::function<void(const std::string&)> warn_;
    DvmAllocations allocations_;
    /// Who waits under each PMIX_ALLOC_REQ_ID. Only PMIx's progress thread uses it.
    std::map<std::string, pmix_proc_t> askers_;
    SessionId sessions_made_ = 0; ///< by PRRTE, as far as allotd knows
    events::BackgroundLoop loop_{[this](const std::exception& fault) { warn_(fault.what()); }};
};

} // namespace allot::attach
