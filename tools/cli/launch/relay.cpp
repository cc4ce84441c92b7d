// The far end of tools/attach/channel.hpp: a PMIx tool that asks allotd on behalf of the ranks of
// one launcher daemon, or of a command whose first allotd has gone.

#include "include/allot.h"
#include "tools/cli/commands.hpp"
#include "tools/client/find_server.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/host_name.hpp"
#include "tools/relay/channel.hpp"
#include "tools/relay/delegation.hpp"

#include <fmt/core.h>

#include <atomic>
#include <set>
#include <thread>

namespace allot::cli {
namespace {

using relay::Message;
using Kind = Message::Kind;

constexpr std::chrono::milliseconds between_relay_checks{500};

class Relay {
public:
    explicit Relay(const std::string& server)
        : allotd_(pmix::Connection::open(
              client::find_server(server),
              [this](pmix_status_t event, Infos details) { on_event(event, details); })) {}

    /// Returns when the launcher has hung up.
    void serve() {
        while (std::optional<Message> message = launcher_.receive())
            forward(message->header, std::move(message->infos));
    }

    /// A request may rightly wait for days, and a cut cable raises no error. So while any is open,
    /// allotd is asked something that it answers at once.
    [[noreturn]] void watch(std::chrono::seconds patience) {
        while (true) {
            std::this_thread::sleep_for(between_relay_checks);
            if (const std::scoped_lock lock{mutex_}; open_.empty())
                continue;
            const std::future<pmix::Reply> answer = allotd_.query(PMIX_QUERY_SUPPORTED_KEYS);
            if (answer.wait_for(patience) == std::future_status::ready)
                continue;
            warn(fmt::format("allotd has been silent for {} seconds", patience.count()));
            give_up();
            answer.wait();
            silent_ = false;
        }
    }

private:
    static void warn(std::string_view text) {
        fmt::print(stderr, "allot on {}: {}\n", process::short_host_name(), text);
    }

    void forward(const Message::Header& header, InfoArray infos) {
        if (!open(header.id)) {
            launcher_.send({.code = PMIX_ERR_UNREACH, .id = header.id}, {});
            // News of jobs must still arrive, should allotd come back.
            if (header.code != relay::job_started && header.code != relay::proc_gone)
                return;
        }
        auto done = [this, header](pmix_status_t status, Infos answer) {
            finish(header, status, answer);
        };
        if (header.kind == Kind::query)
            return allotd_.query({header.key}, std::move(infos), done);
        infos.add(relay::key_requestor, header.proc);
        allotd_.allocate(static_cast<pmix_alloc_directive_t>(header.code), std::move(infos), done);
    }

    bool open(std::uint64_t id) {
        const std::scoped_lock lock{mutex_};
        return !silent_ && open_.insert(id).second;
    }

    void finish(const Message::Header& request, pmix_status_t status, Infos answer) {
        std::unique_lock lock{mutex_};
        const bool awaited = open_.erase(request.id) > 0;
        lock.unlock();
        if (awaited)
            launcher_.send({.code = status, .id = request.id}, answer);
        else if (request.kind == Kind::allocate && request.code == PMIX_ALLOC_NEW)
            give_back(answer);
    }

    /// Its requester was told that the request had failed.
    void give_back(Infos grant) {
        if (const pmix_info_t* id = find_info(grant, PMIX_ALLOC_ID))
            allotd_.allocate(PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_ID, read_text(*id)}},
                             [](pmix_status_t /*status*/, Infos /*answer*/) {});
    }

    void give_up() {
        std::unique_lock lock{mutex_};
        silent_ = true;
        const std::set<std::uint64_t> abandoned = std::exchange(open_, {});
        lock.unlock();
        for (const std::uint64_t id : abandoned)
            launcher_.send({.code = PMIX_ERR_UNREACH, .id = id}, {});
    }

    void on_event(pmix_status_t event, Infos details) {
        if (event == PMIX_ERR_LOST_CONNECTION) {
            warn("the connection to allotd is lost");
            launcher_.hang_up();
        } else if (const pmix_proc_t* target = relay::take_requestor(details)) {
            launcher_.send({.kind = Kind::event, .code = event, .proc = *target}, details);
        }
    }

    relay::Channel launcher_{process::Descriptor{STDIN_FILENO}};
    std::mutex mutex_;
    std::set<std::uint64_t> open_;
    std::atomic<bool> silent_ = false;
    pmix::Connection& allotd_;
};

struct RelaySettings {
    std::string server;
    std::int64_t timeout = 0;
};

[[noreturn]] void run(const RelaySettings& settings) {
    Relay relay{settings.server};
    std::thread{&Relay::watch, &relay, std::chrono::seconds{settings.timeout}}.detach();
    relay.serve();
    std::_Exit(exit_ok); // PMIx's thread and the watcher still use the relay
}

} // namespace

Command relay_command() {
    const auto settings = std::make_shared<RelaySettings>();
    return {.name = "relay",
            .summary = "Carry another process's requests to allotd; allot starts this itself",
            .options = {{"SERVER", "", "As for `allot wrap`", &settings->server, true},
                        {"TIMEOUT", "", "As for `allot wrap`", &settings->timeout, true}},
            .run = [settings]() -> int { run(*settings); }};
}

} // namespace allot::cli
