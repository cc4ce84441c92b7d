#pragma once

#include "attrs/info.hpp"

#include <functional>

// Hands info arrays back to the PMIx server of this process.
namespace allot {

/// Answers an upcall, and keeps `infos` until PMIx releases them. Call it on the progress thread:
/// libpmix 4 and 5 lose some of the replies that come from any other.
void reply_here(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status,
                InfoArray infos) noexcept;

/// The same from any thread. If PMIx is not running, nobody is left to answer.
void reply(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status, InfoArray infos);

/// Has the progress thread run `task`, which must not throw. False if PMIx is not running.
bool on_progress_thread(std::function<void()> task);

/// Sends an event to one peer. `then` runs once PMIx has finished with it.
void notify(
    pmix_status_t event, const pmix_proc_t& target, InfoArray infos,
    std::function<void()> then = [] {});

} // namespace allot
