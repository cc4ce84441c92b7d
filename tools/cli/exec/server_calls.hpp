#pragma once

#include "tools/attach/resuming_connection.hpp"
#include "tools/cli/exec/foreground.hpp"
#include "tools/dispatch/reply_poster.hpp"

namespace allot::cli {

/// A connection to the server whose answers and events come on the loop of a ForegroundTask.
class ServerCalls {
public:
    using Then = dispatch::ReplyPoster::Then;

    /// Throws Failure.
    ServerCalls(ForegroundTask& foreground, const std::string& server, Then on_event);

    void allocate(pmix_alloc_directive_t directive, InfoArray request, Then then);
    void query(const std::string& key, InfoArray qualifiers, Then then);

    // These wait for the answer, and are for the time between two tasks. They throw Failure.

    pmix::Reply allocate(pmix_alloc_directive_t directive, InfoArray request);
    pmix::Reply query(const std::string& key, InfoArray qualifiers);
    [[noreturn]] void throw_refusal(pmix_status_t status, const std::string& name);

private:
    pmix::Reply wait_for(const std::function<void(Then)>& send);

    ForegroundTask& foreground_;
    const dispatch::ReplyPoster replies_;
    attach::ResumingConnection& connection_;
};

} // namespace allot::cli
