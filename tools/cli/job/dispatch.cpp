// A shared allotd runs no command. So each `allot exec` or executor of its starts this dispatcher,
// in a session of its own. That goes on when its submitter is suspended, and holds the connection
// to the server until the ranks of a killed submitter have gone.

#include "tools/cli/job/commands.hpp"
#include "tools/dispatch/dispatcher.hpp"
#include "tools/net/sockets.hpp"
#include "tools/process/files.hpp"
#include "tools/process/signals.hpp"

#include <fmt/core.h>

#include <future>
#include <iostream>

namespace allot::cli {
namespace {

std::set<int> network_sockets() {
    std::set<int> sockets;
    for (const int number : process::open_descriptors())
        if (net::port_of(number) != 0)
            sockets.insert(number);
    return sockets;
}

[[noreturn]] void serve(const std::string& server) {
    const process::Signals left_to_submitter{SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE};
    std::signal(SIGCHLD, SIG_DFL);
    process::allow_many_files();
    dispatch::Hub hub{
        [](const std::string& line) { std::fprintf(stderr, "allot: %s\n", line.c_str()); }};
    std::optional<dispatch::Dispatcher> dispatcher;
    try {
        const std::set<int> inherited = network_sockets();
        hub.call([&] {
            dispatcher.emplace(hub, dispatch::link_to_server(hub.loop(), server));
            // If this process is killed, the server must not learn of it before the ranks are gone.
            for (const int socket : network_sockets())
                if (!inherited.contains(socket))
                    hub.roster().held = socket;
        });
    } catch (const pmix::Unreachable& error) {
        fmt::print("{}\n", error.what());
        std::fflush(stdout);
        std::_Exit(exit_no_server);
    }
    fmt::print("{}\n", hub.contact(false).text());
    std::fclose(stdout);

    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    dispatch::close_and_wait(hub, dispatcher);
    hub.stop();
    std::_Exit(exit_ok); // PMIx's thread cannot be stopped safely, and refers to the hub
}

} // namespace

Command dispatch_command() {
    const auto server = std::make_shared<std::string>();
    return {.name = "dispatch",
            .summary = "Have workers run one submitter's tasks; `allot exec` starts this itself",
            .options = {{"--server", "URI", "The server that grants their slots", server.get()}},
            .run = [server]() -> int { serve(*server); }};
}

} // namespace allot::cli
