#pragma once

#include "tools/wire/uplink.hpp"

namespace allot::cli {

/// A submitter's connection to the dispatcher of its server. That is the one of the `allot run` or
/// `allot wrap` that it runs under, or else one that is started for it.
class DispatcherLink {
public:
    /// `server` is the value of --server. Throws Failure.
    DispatcherLink(events::Loop& loop, const std::string& server,
                   wire::Uplink::Callbacks callbacks);
    DispatcherLink(const DispatcherLink&) = delete;
    DispatcherLink& operator=(const DispatcherLink&) = delete;
    /// Waits for a dispatcher of its own to end.
    ~DispatcherLink();

    void send(const wire::Message& message) { uplink_->send(message); }

private:
    wire::Contact contact_for(const std::string& server);
    wire::Contact start_dispatcher(const std::string& server);

    pid_t own_dispatcher_ = 0;
    process::Descriptor keeps_it_running_;
    std::optional<wire::Uplink> uplink_;
};

} // namespace allot::cli
