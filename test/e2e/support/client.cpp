#include "test/e2e/support/client.hpp"

#include "test/e2e/support/wire.hpp"

#include <pmix_tool.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace allot::test {
namespace {

pmix_status_t initialise_pmix() {
    setenv("PMIX_MCA_psec", "native", 1);
    const InfoArray settings{{PMIX_TOOL_DO_NOT_CONNECT, true}};
    pmix_proc_t self{};
    return PMIx_tool_init(&self, settings.data(), settings.size());
}

} // namespace

Client::Client(const Daemon& daemon) {
    static const pmix_status_t initialised = initialise_pmix();
    ck_assert_int_eq(initialised, PMIX_SUCCESS);

    std::array<int, 2> ends{};
    process::checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    socket_ = process::Descriptor(ends[0]);
    Launch launch = daemon.launch("test/e2e/support/proxy", {daemon.uri()});
    launch.input = ends[1];
    proxy_ = std::make_unique<Process>(launch);
    close(ends[1]);
    while (nspace_.empty())
        receive();
}

Reply Client::request(pmix_alloc_directive_t directive, const InfoArray& attributes) {
    return wait(post(directive, attributes));
}

Reply Client::extend(const std::string& id, const InfoArray& more) {
    return request(PMIX_ALLOC_EXTEND, InfoArray{{PMIX_ALLOC_ID, id}}.append(more));
}

Reply Client::release(const std::string& id, const InfoArray& part) {
    return request(PMIX_ALLOC_RELEASE, InfoArray{{PMIX_ALLOC_ID, id}}.append(part));
}

Reply Client::query(const std::string& key, const InfoArray& qualifiers) {
    return query_keys({key}, qualifiers);
}

Reply Client::query_keys(const Words& keys, const InfoArray& qualifiers) {
    return wait(post_query(keys, qualifiers));
}

Client::Ticket Client::post_query(const Words& keys, const InfoArray& qualifiers) {
    receive_what_has_come();
    Message call{Message::Kind::query, ++last_ticket_, static_cast<std::int32_t>(keys.size())};
    for (const std::string& key : keys)
        call.infos.add(key, true);
    call.infos.append(qualifiers);
    send_message(socket_.get(), call);
    return call.ticket;
}

std::string Client::ask(const std::string& key, const InfoArray& qualifiers) {
    const Reply reply = query(key, qualifiers);
    ck_assert_msg(reply.ok(), "query %s: %s", key.c_str(), PMIx_Error_string(reply.status));
    return reply.text(key);
}

std::string Client::status_of(const std::string& request_id) {
    return ask(PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_REQ_ID, request_id}});
}

Client::Ticket Client::send(pmix_alloc_directive_t directive, const InfoArray& attributes) {
    const Ticket ticket = post(directive, attributes);
    round_trip();
    return ticket;
}

Client::Ticket Client::post(pmix_alloc_directive_t directive, const InfoArray& attributes) {
    receive_what_has_come();
    send_message(socket_.get(), {Message::Kind::allocate, ++last_ticket_, directive, attributes});
    return last_ticket_;
}

Reply Client::wait(Ticket ticket) {
    while (!replies_.contains(ticket))
        receive();
    return std::move(replies_.extract(ticket).mapped());
}

bool Client::answered(Ticket ticket) {
    round_trip();
    return replies_.contains(ticket);
}

Reply Client::next_event() {
    while (events_.empty())
        receive();
    Reply event = std::move(events_.front());
    events_.pop_front();
    return event;
}

void Client::kill() {
    proxy_->signal(SIGKILL);
    proxy_->wait();
}

void Client::round_trip() {
    query(ALLOT_QUERY_LIST, {{PMIX_ALLOC_ID, "0"}});
}

/// The proxy stops reading while its answers are not taken.
void Client::receive_what_has_come() {
    for (pollfd answers{socket_.get(), POLLIN}; poll(&answers, 1, 0) > 0;)
        receive();
}

void Client::receive() {
    pollfd answers{socket_.get(), POLLIN};
    if (poll(&answers, 1, static_cast<int>(std::chrono::milliseconds(patience).count())) != 1)
        ck_abort_msg("no answer came from allotd");
    std::optional<Message> message = receive_message(socket_.get());
    if (!message) {
        const Finished end = proxy_->wait();
        ck_abort_msg("the client ended with %d: %.1500s", end.code, end.err.c_str());
        return;
    }
    Reply reply{message->code, std::move(message->infos)};
    if (message->kind == Message::Kind::hello)
        nspace_ = reply.text(PMIX_NSPACE);
    else if (message->kind == Message::Kind::event)
        events_.push_back(std::move(reply));
    else
        replies_.emplace(message->ticket, std::move(reply));
}

} // namespace allot::test
