#pragma once

#include "include/allot.h"
#include "test/e2e/support/daemon.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/descriptor.hpp"

#include <pmix.h>

#include <deque>
#include <map>

namespace allot::test {

using pmix::Reply;

/// A real PMIx tool in a process of its own, and so with a namespace of its own.
///
///     Client first(daemon), second(daemon);
///     const std::string id = first.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
///     const Client::Ticket waiting = second.send(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_NODES, 2}});
///     ASSERT_STATUS(first.release(id), PMIX_SUCCESS);
///     ASSERT_TEXT(second.wait(waiting).text(PMIX_ALLOC_NODE_LIST), "n0,n1");
class Client {
public:
    using Ticket = std::int32_t;

    /// Initialises PMIx in the test's process too, unconnected, for packing and PMIx's helpers.
    explicit Client(const Daemon& daemon);

    /// These wait for the answer.
    Reply request(pmix_alloc_directive_t directive, const InfoArray& attributes);
    Reply allocate(const InfoArray& attributes) { return request(PMIX_ALLOC_NEW, attributes); }
    Reply extend(const std::string& id, const InfoArray& more);
    Reply release(const std::string& id, const InfoArray& part = {});
    Reply query(const std::string& key, const InfoArray& qualifiers = {});
    Reply query_keys(const Words& keys, const InfoArray& qualifiers = {});
    /// The text that answers a query. Fails the test if the query fails.
    std::string ask(const std::string& key, const InfoArray& qualifiers = {});
    /// PMIX_QUERY_ALLOC_STATUS by PMIX_ALLOC_REQ_ID.
    std::string status_of(const std::string& request_id);

    /// Returns once the daemon has taken the request in, so that sends have a definite order.
    Ticket send(pmix_alloc_directive_t directive, const InfoArray& attributes);
    /// Returns at once, so that requests overlap.
    Ticket post(pmix_alloc_directive_t directive, const InfoArray& attributes);
    Ticket post_query(const Words& keys, const InfoArray& qualifiers = {});
    Reply wait(Ticket ticket);
    /// Whether the answer has come, after a round trip to the daemon.
    bool answered(Ticket ticket);

    /// Waits for an event of allot.h or for PMIX_ERR_LOST_CONNECTION, which is the result's status.
    Reply next_event();

    const std::string& nspace() const { return nspace_; }
    Process& process() { return *proxy_; }
    /// As by kill -9. The daemon learns of it soon after; see eventually().
    void kill();

private:
    void receive();
    void receive_what_has_come();
    void round_trip();

    process::Descriptor socket_;
    std::unique_ptr<Process> proxy_;
    std::string nspace_;
    Ticket last_ticket_ = 0;
    std::map<Ticket, Reply> replies_;
    std::deque<Reply> events_;
};

} // namespace allot::test

#define ASSERT_STATUS(reply, expected)                                                             \
    do {                                                                                           \
        const pmix_status_t actual_status = (reply).status;                                        \
        ck_assert_msg(actual_status == (expected), "got %s, expected %s",                          \
                      PMIx_Error_string(actual_status), PMIx_Error_string(expected));              \
    } while (false)
