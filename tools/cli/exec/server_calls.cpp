#include "tools/cli/exec/server_calls.hpp"

#include "include/allot.h"
#include "tools/cli/remote/session.hpp"
#include "tools/client/refusals.hpp"

namespace allot::cli {

using pmix::Reply;

ServerCalls::ServerCalls(ForegroundTask& foreground, const std::string& server, Then on_event)
    : foreground_(foreground), replies_(foreground.loop()),
      connection_(connect(server, replies_.to(std::move(on_event)))) {}

void ServerCalls::allocate(pmix_alloc_directive_t directive, InfoArray request, Then then) {
    connection_.allocate(directive, std::move(request), replies_.to(std::move(then)));
}

void ServerCalls::query(const std::string& key, InfoArray qualifiers, Then then) {
    connection_.query(key, std::move(qualifiers), replies_.to(std::move(then)));
}

Reply ServerCalls::allocate(pmix_alloc_directive_t directive, InfoArray request) {
    return wait_for([&](Then then) { allocate(directive, std::move(request), std::move(then)); });
}

Reply ServerCalls::query(const std::string& key, InfoArray qualifiers) {
    return wait_for([&](Then then) { query(key, std::move(qualifiers), std::move(then)); });
}

void ServerCalls::throw_refusal(pmix_status_t status, const std::string& name) {
    const Reply list =
        query(ALLOT_QUERY_LIST, {{PMIX_ALLOC_REQ_ID, name}, {PMIX_NSPACE, connection_.nspace()}});
    const auto [reason, cause] = client::refusal_in(list.text(ALLOT_QUERY_LIST));
    throw refusal_of(status, reason, cause);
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
