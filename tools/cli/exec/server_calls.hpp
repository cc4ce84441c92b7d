#pragma once

#include "tools/attach/resuming_connection.hpp"
#include "tools/cli/exec/foreground.hpp"

namespace allot::cli {

/// A connection to the server whose answers and events come on the loop of a ForegroundTask.
class ServerCalls {
public:
    using Then = std::function<void(const pmix::Reply&)>;

    /// Throws Failure.
    ServerCalls(ForegroundTask& foreground, const std::string& server, Then on_event);

    void allocate(pmix_alloc_directive_t directive, InfoArray request, Then then);
    void query(const std::string& key, InfoArray qualifiers, Then then);

    // These wait for the answer, and are for the time between two tasks. They throw Failure.

    pmix::Reply allocate(pmix_alloc_directive_t directive, InfoArray request);
    pmix::Reply query(const std::string& key, InfoArray qualifiers);
    [[noreturn]] void throw_refusal(pmix_status_t status, const std::string& name);

private:
    pmix::Connection::Callback on_the_loop(Then then);
    pmix::Reply wait_for(const std::function<void(Then)>& send);

    ForegroundTask& foreground_;
    /// Answers may come after this object has gone.
    const std::shared_ptr<events::Loop*> loop_;
    attach::ResumingConnection& connection_;
};

} // namespace allot::cli
