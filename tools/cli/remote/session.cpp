#include "tools/cli/remote/session.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/job/job_notice.hpp"
#include "tools/client/flags.hpp"
#include "tools/client/refusals.hpp"
#include "tools/client/waiting_text.hpp"

#include <fmt/core.h>
#include <pmix.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;
using pmix::Reply;

constexpr auto signal_latency = 50ms;
/// For what allotd answers at once, unless it is stopped or cut off.
constexpr auto time_to_answer = 60s;

/// Ends a command as a shell reports a signal.
class Interrupted : public Failure {
public:
    explicit Interrupted(int signal) : Failure(128 + signal, "cancelled") {}
};

/// What a refusal means to a script, and to a person if the server gives no reason.
struct Meaning {
    pmix_status_t status;
    ExitCode code;
    const char* text;
};

constexpr std::array meanings{
    Meaning{PMIX_ERR_BAD_PARAM, exit_invalid, "the request is malformed or ambiguous"},
    Meaning{PMIX_ERR_NOT_SUPPORTED, exit_invalid, "the server does not support that"},
    Meaning{PMIX_ERR_RESOURCE_BUSY, exit_busy, "it does not fit now"},
    Meaning{PMIX_ERR_TIMEOUT, exit_busy, "it did not fit in time"},
    Meaning{PMIX_ERR_OUT_OF_RESOURCE, exit_impossible, "it can never fit"},
    Meaning{PMIX_ERR_NOT_FOUND, exit_not_found, "not found"},
    Meaning{PMIX_ERR_NO_PERMISSIONS, exit_denied, "it is not yours"},
    Meaning{PMIX_ERR_UNREACH, exit_no_server, "allotd has stopped"},
};

Meaning meaning_of(pmix_status_t status) {
    const auto* found = std::ranges::find(meanings, status, &Meaning::status);
    return found != meanings.end() ? *found
                                   : Meaning{status, exit_failure, PMIx_Error_string(status)};
}

std::string_view word_for(int code) {
    // In the order of ExitCode.
    constexpr std::array words{"ok",        "failed",    "invalid", "busy",       "impossible",
                               "undecided", "not-found", "denied",  "unreachable"};
    return code < std::ssize(words) ? words[code] : "cancelled";
}

int print_failure(int code, std::string_view reason) {
    print_json({{"status", word_for(code)}, {"reason", reason}});
    return code;
}

int run_with_failures_as_json(const std::function<int()>& run) {
    try {
        return run();
    } catch (const Failure& failure) {
        return print_failure(failure.code(), failure.what());
    } catch (const InputError& error) {
        return print_failure(exit_invalid, error.what());
    } catch (const std::exception& error) {
        return print_failure(exit_failure, error.what());
    }
}

} // namespace

attach::ResumingConnection& connect(const std::string& server,
                                    pmix::Connection::Callback on_event) {
    try {
        return attach::ResumingConnection::open(server, std::move(on_event));
    } catch (const pmix::Unreachable& error) {
        throw Failure(exit_no_server, error.what());
    }
}

void print_json(const OrderedJson& object) {
    fmt::print("{}\n", json_text(object));
}

Option server_option(std::string& server) {
    return {"--server", "URI",
            "allotd's URI, or its --uri-file (default: that of the job, or the running one)",
            &server};
}

Failure refusal_of(pmix_status_t status, const Reason& reason, std::string_view cause) {
    const Meaning meaning = meaning_of(status);
    return {cause == "undecided" ? exit_undecided : meaning.code,
            reason.parts.empty() ? meaning.text : without_controls(worded_with_flags(reason))};
}

Command RemoteArguments::complete(Command command) {
    command.options.push_back({"--json", "", "Print one JSON object, for failures too", &json});
    command.options.push_back(server_option(server));
    command.options.push_back(job_option(job));
    const auto run = [this, own = command.run] {
        use_server_of_job(job, server);
        return own();
    };
    command.run = [this, run] { return json ? run_with_failures_as_json(run) : run(); };
    return command;
}

/// The latest news of a request that waits.
class WaitNotice {
public:
    void note(const Reply& event) {
        std::string text = client::waiting_text(event);
        const std::scoped_lock lock{mutex_};
        text_ = std::move(text);
    }

    /// Empty if there is no news.
    std::string take() {
        const std::scoped_lock lock{mutex_};
        return std::exchange(text_, {});
    }

private:
    std::mutex mutex_;
    std::string text_;
};

Session::Session(const std::string& server)
    : notice_(std::make_shared<WaitNotice>()),
      connection_(connect(server, [notice = notice_](pmix_status_t event, Infos details) {
          if (event == ALLOT_EVENT_WAITING)
              notice->note({event, pmix::copy_of(details)});
      })) {}

std::string Session::ask(const std::string& key, InfoArray qualifiers, const std::string& subject) {
    const Reply reply = await(query(key, std::move(qualifiers)));
    if (reply.ok())
        return reply.text(key);
    const Meaning meaning = meaning_of(reply.status);
    throw Failure(meaning.code,
                  fmt::format("{}: {}", subject.empty() ? key : subject, meaning.text));
}

Reply Session::request(pmix_alloc_directive_t directive, InfoArray attributes,
                       const std::string& name) {
    if (!signals_)
        signals_.emplace({SIGINT, SIGTERM, SIGHUP});
    if (!name.empty())
        attributes.add(PMIX_ALLOC_REQ_ID, name);
    if (directive == PMIX_ALLOC_NEW || directive == PMIX_ALLOC_EXTEND ||
        directive == PMIX_ALLOC_REAQUIRE)
        attributes.add(ALLOT_WATCH, true);
    std::future<Reply> reply = allocate(directive, std::move(attributes));
    try {
        return await_grant(reply);
    } catch (const Interrupted&) {
        await(allocate(ALLOT_CANCEL, {}));
        // The grant may have come first. A new allocation can be handed back, but no other change.
        Reply outcome = await(std::move(reply));
        if (outcome.ok() && directive != PMIX_ALLOC_NEW)
            return outcome;
        if (outcome.ok())
            await(allocate(PMIX_ALLOC_RELEASE, {}));
        throw;
    }
}

void Session::throw_refusal(pmix_status_t status, const std::string& name) {
    const InfoArray own{{PMIX_ALLOC_REQ_ID, name}, {PMIX_NSPACE, connection_.nspace()}};
    const auto [reason, cause] =
        client::refusal_in(await(query(ALLOT_QUERY_LIST, own)).text(ALLOT_QUERY_LIST));
    throw refusal_of(status, reason, cause);
}

std::future<Reply> Session::allocate(pmix_alloc_directive_t directive, InfoArray request) {
    auto [done, reply] = pmix::promised_reply();
    connection_.allocate(directive, std::move(request), std::move(done));
    return std::move(reply);
}

std::future<Reply> Session::query(std::string key, InfoArray qualifiers) {
    auto [done, reply] = pmix::promised_reply();
    connection_.query(std::move(key), std::move(qualifiers), std::move(done));
    return std::move(reply);
}

Reply Session::await_grant(std::future<Reply>& reply) {
    for (;;) {
        if (std::optional<Reply> answer = await(reply, client::report_delay))
            return std::move(*answer);
        if (const std::string notice = notice_->take(); !notice.empty())
            fmt::print(stderr, "{}\n", without_controls(notice));
    }
}

std::optional<Reply> Session::await(std::future<Reply>& reply, std::chrono::milliseconds limit) {
    for (auto waited = 0ms; waited < limit; waited += signal_latency) {
        if (reply.wait_for(signal_latency) == std::future_status::ready)
            return reply.get();
        if (const auto signal = signals_ ? signals_->wait_for(0ms) : std::nullopt)
            throw Interrupted(signal->si_signo);
    }
    return std::nullopt;
}

Reply Session::await(std::future<Reply> reply) {
    if (std::optional<Reply> answer = await(reply, time_to_answer))
        return std::move(*answer);
    throw Failure(exit_no_server,
                  fmt::format("allotd did not answer within {} seconds", time_to_answer.count()));
}

} // namespace allot::cli
