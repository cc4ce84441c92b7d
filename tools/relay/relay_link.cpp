#include "tools/relay/relay_link.hpp"

#include <csignal>
#include <utility>

namespace allot::relay {
namespace {

/// Launchers leave variables that describe their own server and their own copy of libpmix.
process::Words relay_environment() {
    process::Words environment = process::own_environment();
    std::erase_if(environment, [](const std::string& entry) {
        return entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_psec=");
    });
    return environment;
}

/// It has a session of its own, so that it still serves a job that is handling Ctrl-C.
pid_t start_relay(const process::Words& command, process::Descriptor socket, int errors) {
    return process::start({.command = command,
                           .environment = relay_environment(),
                           .streams = {socket.get(), process::Streams::null, errors},
                           .own_session = true,
                           .only_streams = true});
}

} // namespace

RelayLink::RelayLink(const process::Words& command, Events events, int errors,
                     std::array<process::Descriptor, 2> ends)
    : events_(std::move(events)), channel_(std::move(ends[0])),
      pid_(start_relay(command, std::move(ends[1]), errors)), reader_([this] { read(); }) {}

void RelayLink::kill() const {
    if (is_up_)
        ::kill(pid_, SIGKILL);
}

void RelayLink::ask(Message::Header header, Infos infos, Done done) {
    {
        const std::scoped_lock lock{mutex_};
        header.id = ++last_id_;
        pending_.emplace(header.id, std::move(done));
    }
    if (const pmix_status_t sent = channel_.send(header, infos); sent != PMIX_SUCCESS)
        answer(header.id, sent, {});
}

void RelayLink::answer(std::uint64_t id, pmix_status_t status, InfoArray infos) {
    std::unique_lock lock{mutex_};
    const auto request = pending_.extract(id);
    lock.unlock();
    if (request)
        request.mapped()(status, std::move(infos));
}

void RelayLink::read() {
    while (std::optional<Message> message = channel_.receive()) {
        const Message::Header& header = message->header;
        if (header.kind == Message::Kind::event)
            events_(header.code, header.proc, std::move(message->infos));
        else
            answer(header.id, header.code, std::move(message->infos));
    }
    // From here on every send fails, so nothing is left pending.
    channel_.hang_up();
    std::unique_lock lock{mutex_};
    is_up_ = false;
    const auto orphans = std::exchange(pending_, {});
    lock.unlock();
    is_up_.notify_all();
    for (const auto& [id, done] : orphans)
        done(PMIX_ERR_UNREACH, {});
    process::wait_for(pid_);
}

} // namespace allot::relay
