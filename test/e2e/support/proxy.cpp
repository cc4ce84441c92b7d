// A PMIx tool that makes the calls that a test's Client sends to its standard input.

#include "test/e2e/support/wire.hpp"
#include "tools/pmix/connection.hpp"

#include <unistd.h>

#include <cstdio>

namespace allot::test {
namespace {

using pmix::Connection;

Connection::Callback answer_with(Message::Kind kind, std::int32_t ticket) {
    return [=](pmix_status_t status, Infos infos) {
        static std::mutex one_at_a_time;
        const std::scoped_lock lock(one_at_a_time);
        send_message(STDIN_FILENO, {kind, ticket, status, pmix::copy_of(infos)});
    };
}

void forward(Connection& connection, const Message& call) {
    const Connection::Callback done = answer_with(Message::Kind::reply, call.ticket);
    if (call.kind == Message::Kind::allocate)
        return connection.allocate(call.code, call.infos, done);
    const Infos infos = call.infos;
    std::vector<std::string> keys;
    for (const pmix_info_t& info : infos.first(call.code))
        keys.emplace_back(key_of(info));
    connection.query(keys, pmix::copy_of(infos.subspan(call.code)), done);
}

void serve(const std::string& uri) {
    Connection& connection = Connection::open(uri, answer_with(Message::Kind::event, 0));
    const InfoArray name{{PMIX_NSPACE, connection.self().nspace}};
    answer_with(Message::Kind::hello, 0)(PMIX_SUCCESS, name);
    while (const std::optional<Message> call = receive_message(STDIN_FILENO))
        forward(connection, *call);
}

} // namespace
} // namespace allot::test

int main(int argc, char** argv) {
    try {
        allot::test::serve(argc == 2 ? argv[1] : "");
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
