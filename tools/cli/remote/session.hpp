#pragma once

#include "attrs/reason.hpp"
#include "matcher/text/json.hpp"
#include "tools/attach/resuming_connection.hpp"
#include "tools/command/command.hpp"
#include "tools/process/signals.hpp"

#include <chrono>
#include <memory>
#include <optional>
#include <string>

namespace allot::cli {

/// One line on standard output.
void print_json(const OrderedJson& object);

/// --server, as every command spells it.
Option server_option(std::string& server);

/// A refused request as a command's failure. PMIx has one status for a wait that ran out and for a
/// search that did, so `cause` tells them apart, as in client::RefusalDetails.
Failure refusal_of(pmix_status_t status, const Reason& reason, std::string_view cause = {});

/// As ResumingConnection::open, but throws Failure.
attach::ResumingConnection& connect(const std::string& server, pmix::Connection::Callback on_event);

/// The options of every command that talks to allotd.
struct RemoteArguments {
    std::string server;
    std::string job;
    bool json = false;

    /// Adds those options, and makes the command report its failures as JSON if asked to.
    Command complete(Command command);
};

class WaitNotice;

/// A command's conversation with allotd. Each call throws Failure, with the exit code that fits,
/// if the server is lost or if SIGINT, SIGTERM or SIGHUP arrives while it waits.
class Session {
public:
    /// `server` is the value of --server, and may be empty.
    explicit Session(const std::string& server);

    /// The text that answers a query. A failed query is thrown, with `subject` in the message.
    std::string ask(const std::string& key, InfoArray qualifiers = {},
                    const std::string& subject = "");

    /// Sends a request under the PMIX_ALLOC_REQ_ID `name`. While it waits, says why on standard
    /// error; a signal cancels it.
    pmix::Reply request(pmix_alloc_directive_t directive, InfoArray attributes,
                        const std::string& name);

    /// Throws the refusal of the request `name`, with the server's reason.
    [[noreturn]] void throw_refusal(pmix_status_t status, const std::string& name);

private:
    std::future<pmix::Reply> allocate(pmix_alloc_directive_t directive, InfoArray request);
    std::future<pmix::Reply> query(std::string key, InfoArray qualifiers);
    std::optional<pmix::Reply> await(std::future<pmix::Reply>& reply,
                                     std::chrono::milliseconds limit);
    pmix::Reply await(std::future<pmix::Reply> reply);
    pmix::Reply await_grant(std::future<pmix::Reply>& reply);

    /// PMIx's thread writes it, and may outlive the session.
    std::shared_ptr<WaitNotice> notice_;
    attach::ResumingConnection& connection_;
    std::optional<process::Signals> signals_;
};

} // namespace allot::cli
