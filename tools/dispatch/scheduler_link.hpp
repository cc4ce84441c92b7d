#pragma once

#include "tools/events/loop.hpp"
#include "tools/pmix/connection.hpp"

namespace allot::attach {
class DelegatingPlugin;
}

namespace allot::dispatch {

/// The dispatcher's way to whoever decides. Requests arrive in their order. Answers and events come
/// on the loop's thread, never during a call, and never after the link has been destroyed.
class SchedulerLink {
public:
    using Then = std::function<void(const pmix::Reply&)>;

    SchedulerLink() = default;
    SchedulerLink(const SchedulerLink&) = delete;
    SchedulerLink& operator=(const SchedulerLink&) = delete;
    virtual ~SchedulerLink() = default;

    /// The namespace in whose name a submitter's requests are made.
    virtual std::string namespace_for(std::uint64_t submitter) const = 0;
    /// `then` may be empty.
    virtual void allocate(const std::string& nspace, pmix_alloc_directive_t directive,
                          InfoArray request, Then then) = 0;
    virtual void query(const std::string& key, InfoArray qualifiers, Then then) = 0;
    /// It will make no more requests.
    virtual void depart(const std::string& nspace) = 0;
    /// Of the operator's key. Empty unless the scheduler is this run's own, so that its nodes are
    /// ours to drain.
    virtual std::string key_file() const = 0;

    /// The status is the event's code.
    std::function<void(const std::string& nspace, const pmix::Reply& event)> on_event;
};

/// To the plugin of this process, whose PMIx server must be running.
std::unique_ptr<SchedulerLink> link_to_plugin(events::Loop& loop, attach::DelegatingPlugin& plugin,
                                              std::string key_file);

/// To another process's server, for one submitter. `loop` must last until this process ends.
/// `server` is as for --server. Throws pmix::Unreachable.
std::unique_ptr<SchedulerLink> link_to_server(events::Loop& loop, const std::string& server);

} // namespace allot::dispatch
