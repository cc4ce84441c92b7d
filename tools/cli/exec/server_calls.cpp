#include "tools/cli/exec/server_calls.hpp"

#include "tools/cli/remote/session.hpp"

namespace allot::cli {

using pmix::Reply;

ServerCalls::ServerCalls(ForegroundTask& foreground, const std::string& server, Then on_event)
    : foreground_(foreground), loop_(std::make_shared<events::Loop*>(&foreground.loop())),
      connection_(connect(server, on_the_loop(std::move(on_event)))) {}

void ServerCalls::allocate(pmix_alloc_directive_t directive, InfoArray request, Then then) {
    connection_.allocate(directive, std::move(request), on_the_loop(std::move(then)));
}

void ServerCalls::query(const std::string& key, InfoArray qualifiers, Then then) {
    connection_.query(key, std::move(qualifiers), on_the_loop(std::move(then)));
}

Reply ServerCalls::allocate(pmix_alloc_directive_t directive, InfoArray request) {
    return wait_for([&](Then then) { allocate(directive, std::move(request), std::move(then)); });
}

Reply ServerCalls::query(const std::string& key, InfoArray qualifiers) {
    return wait_for([&](Then then) { query(key, std::move(qualifiers), std::move(then)); });
}

void ServerCalls::throw_refusal(pmix_status_t status, const std::string& name) {
    const Reply history = query(PMIX_QUERY_ALLOC_STATUS,
                                {{PMIX_ALLOC_REQ_ID, name}, {PMIX_NSPACE, connection_.nspace()}});
    throw refusal_of(status, history.text(PMIX_QUERY_ALLOC_STATUS), false);
}

pmix::Connection::Callback ServerCalls::on_the_loop(Then then) {
    return
        [loop = std::weak_ptr(loop_), then = std::move(then)](pmix_status_t status, Infos infos) {
            if (const auto alive = loop.lock())
                (*alive)->post([loop, then, reply = Reply{status, pmix::copy_of(infos)}] {
                    if (!loop.expired())
                        then(reply);
                });
        };
}

Reply ServerCalls::wait_for(const std::function<void(Then)>& send) {
    const auto reply = std::make_shared<std::optional<Reply>>();
    send([this, reply](const Reply& answer) {
        *reply = answer;
        foreground_.wake();
    });
    while (!*reply)
        foreground_.wait();
    if ((*reply)->status == PMIX_ERR_UNREACH)
        throw Failure(exit_no_server, "the server has stopped");
    return **reply;
}

} // namespace allot::cli
