#pragma once

#include "tools/host/plugin.hpp"
#include "tools/parent/node_sources.hpp"
#include "tools/server/server.hpp"

#include <string>

namespace allot::allotd {

struct DaemonSettings {
    host::PluginOptions plugin;
    server::ServerOptions server;
    parent::Options growth;
    std::string uri_file;
    std::string dvm; ///< the PRRTE to attach to, if any
    bool no_state = false;
    bool insecure = false;
    bool quiet = false;
};

/// Serves until SIGTERM or SIGINT, and reads the cluster again on each SIGHUP.
void serve(DaemonSettings settings);

} // namespace allot::allotd
