#pragma once

#include "tools/rendezvous/runtime.hpp"

#include <array>
#include <string>
#include <vector>

// python/allot/_server.py does the same for programs that have no `allot` command, and
// test/python/one_client.py holds both to one table of cases.

namespace allot::client {

// `make tables` copies these three into the Python package.
/// The first that is set names the server.
inline constexpr std::array server_variables{"ALLOT_SERVER", "PMIX_SERVER_URI"};
inline constexpr const char* site_uri_file = "/run/allot/uri";
inline constexpr const char* no_server_message =
    "allotd is not running; start it, use `allot run`, or name a server in PMIX_SERVER_URI";

/// `named`, or else $ALLOT_SERVER, or else $PMIX_SERVER_URI. Empty if there is none of them.
std::string named_server(const std::string& named = "");

/// The PMIx URI of the named server, which is a URI or a file that starts with one; or else of the
/// user's allotd; or else of the site's. Throws Unreachable.
std::string find_server(const std::string& named = "");

/// Whether the server at `uri` is the one whose key the folder holds.
bool is_server_of(const rendezvous::RuntimeFolder& folder, const std::string& uri);

/// Where a server that was found by `named` may be after a restart: what that file says now, and
/// what the default ones do.
std::vector<std::string> possible_servers(const std::string& named);

} // namespace allot::client
