#pragma once

#include "tools/pmix/connection.hpp"
#include "tools/preload/authority.hpp"

namespace allot::preload {

/// One line on the launcher's standard error.
void warn(const std::string& text);

/// The requests that a launcher's daemon makes on its own account, from any thread.
class Requests {
public:
    /// Runs once, on PMIx's progress thread. An exception from it is reported and goes no further.
    using Done = std::function<void(const pmix::Reply&)>;

    explicit Requests(Authority& authority);

    /// The daemon's own name, which lasts as long as it does.
    const pmix_proc_t& daemon() const { return daemon_; }
    process::Descriptor lifeline() { return authority_.lifeline(); }
    /// A name with the rights of `rank`'s job, which is not that of any of its ranks.
    static pmix_proc_t on_behalf_of(const pmix_proc_t& rank);
    /// Whether it is a name of either kind.
    static bool is_own(const pmix_proc_t& proc);

    void allocate(const pmix_proc_t& as, pmix_alloc_directive_t directive, InfoArray request,
                  Done done = {});

    // These two block, so the progress thread must not call them.
    pmix::Reply allocate_now(const pmix_proc_t& as, pmix_alloc_directive_t directive,
                             InfoArray request);
    pmix::Reply query_now(const char* key, InfoArray qualifiers);

private:
    Authority& authority_;
    pmix_proc_t daemon_;
};

} // namespace allot::preload
