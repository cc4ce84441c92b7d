#include "tools/client/find_server.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/environment.hpp"
#include "tools/rendezvous/runtime.hpp"

#include <fmt/core.h>

namespace allot::client {
namespace {

std::string first_line(std::string_view text) {
    text = trim(text);
    return std::string(take_until(text, '\n'));
}

std::string uri_in_file(const std::string& path) {
    try {
        return first_line(read_file(path));
    } catch (const InputError& error) {
        throw pmix::Unreachable(fmt::format("cannot find allotd: {}", error.what()));
    }
}

std::string uri_from(const std::string& named) {
    if (named.starts_with("file:"))
        return uri_in_file(named.substr(named.find(':') + 1));
    return named.find(';') == std::string::npos ? uri_in_file(named) : first_line(named);
}

} // namespace

std::string named_server(const std::string& named) {
    std::string choice{trim(named)};
    for (const char* name : server_variables)
        if (choice.empty())
            choice = std::string(trim(process::variable(name)));
    return choice;
}

std::string find_server(const std::string& named) {
    if (const std::string choice = named_server(named); !choice.empty())
        return uri_from(choice);
    if (rendezvous::RuntimeFolder::has_server())
        return uri_in_file(rendezvous::RuntimeFolder().uri_file());
    const std::string site = site_uri_file;
    if (process::variable(rendezvous::runtime_variable).empty() && access(site.c_str(), R_OK) == 0)
        return uri_in_file(site);
    throw pmix::Unreachable(no_server_message);
}

std::vector<std::string> possible_servers(const std::string& named) {
    std::vector<std::string> uris;
    for (const std::string& place : {named_server(named), rendezvous::RuntimeFolder().uri_file(),
                                     std::string{site_uri_file}}) {
        try {
            if (!place.empty())
                uris.push_back(uri_from(place));
        } catch (const pmix::Unreachable&) {
            continue;
        }
    }
    return uris;
}

bool is_server_of(const rendezvous::RuntimeFolder& folder, const std::string& uri) try {
    if (folder.was_ever_claimed())
        return folder.is_claimed() && uri_in_file(folder.uri_file()) == uri;
    // The folder is that of `allot run` or `allot wrap`, which name their server in a variable.
    const std::string named = named_server();
    return !named.empty() && uri_from(named) == uri;
} catch (const pmix::Unreachable&) {
    return false;
}

} // namespace allot::client
