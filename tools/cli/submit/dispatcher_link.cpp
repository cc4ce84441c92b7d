#include "tools/cli/submit/dispatcher_link.hpp"

#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/find_server.hpp"
#include "tools/command/command.hpp"
#include "tools/dispatch/submitting.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>

namespace allot::cli {

DispatcherLink::DispatcherLink(events::Loop& loop, const std::string& server,
                               wire::Uplink::Callbacks callbacks) try {
    const wire::Enrol inherited = dispatch::inheritance();
    const wire::Patience patience = wire::Patience::from_environment();
    uplink_.emplace(loop, contact_for(server), patience, std::move(callbacks));
    uplink_->send(inherited);
} catch (const pmix::Unreachable& error) {
    throw Failure(exit_no_server, error.what());
} catch (const wire::NoDispatcher& error) {
    throw Failure(exit_no_server, error.what());
}

DispatcherLink::~DispatcherLink() {
    uplink_.reset();
    keeps_it_running_ = process::Descriptor{};
    if (own_dispatcher_ != 0)
        process::wait_for(own_dispatcher_);
}

wire::Contact DispatcherLink::contact_for(const std::string& server) {
    const std::string uri = client::find_server(server);
    if (const std::string text = process::variable(wire::dispatcher_variable); !text.empty())
        if (wire::Contact contact = wire::Contact::parse(text);
            contact.server == pmix::server_name_in(uri))
            return contact;
    return start_dispatcher(server);
}

wire::Contact DispatcherLink::start_dispatcher(const std::string& server) {
    process::Pipe input = process::make_pipe();
    process::Pipe output = process::make_pipe();
    own_dispatcher_ =
        process::start({.command = {process::own_path(), "dispatch", "--server", server},
                        .streams = {input.reading.get(), output.writing.get()},
                        .own_session = true,
                        .only_streams = true});
    keeps_it_running_ = std::move(input.writing);
    output.writing = process::Descriptor{};
    const std::string answer{
        trim(read_file(fmt::format("/proc/self/fd/{}", output.reading.get())))};
    if (!answer.starts_with(PACKAGE_VERSION " "))
        throw pmix::Unreachable(answer.empty() ? "the dispatcher did not start" : answer);
    return wire::Contact::parse(answer);
}

} // namespace allot::cli
