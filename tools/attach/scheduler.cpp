#include "tools/attach/scheduler.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/attach/sessions.hpp"
#include "tools/client/find_server.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/pmix/libpmix.hpp"

#include <fmt/core.h>
#include <pmix_tool.h>

namespace allot::attach {
namespace {

constexpr const char* key_scheduler = "pmix.srv.sched"; // PMIX_SERVER_SCHEDULER

/// Its name is like "prte-n0-4711@0.0".
pmix_proc_t server_named_in(const std::string& uri) {
    const std::string name = pmix::server_name_in(uri);
    const std::size_t dot = name.rfind('.');
    const std::optional<std::int64_t> rank = to_integer(name.substr(dot + 1));
    if (dot == std::string_view::npos || !rank)
        throw InputError(fmt::format("{} is not the URI of a PRRTE", quote(uri)));
    return proc_named(name.substr(0, dot), static_cast<pmix_rank_t>(*rank));
}

} // namespace

server::ServerOptions as_scheduler_of(const std::string& dvm, server::ServerOptions options) {
    if (dvm.empty())
        return options;
    // That release attaches, but PRRTE does not take it for a scheduler, and the ranks then hang.
    if (pmix::loaded_version().is_before(5))
        throw std::runtime_error("--attach needs libpmix 5 or later; put the folder of PRRTE's own "
                                 "libpmix in LD_LIBRARY_PATH");
    options.settings.add(key_scheduler, true);
    return options;
}

void attach_to(const std::string& dvm, server::Server& server) {
    if (dvm.empty())
        return;
    const std::string uri = client::find_server(dvm);
    pmix_proc_t master = server_named_in(uri);
    server.expect(master);
    const InfoArray settings{{PMIX_SERVER_URI, uri}, {key_scheduler, true}};
    const pmix_status_t status =
        PMIx_tool_attach_to_server(nullptr, &master, settings.data(), settings.size());
    if (status != PMIX_SUCCESS)
        throw pmix::Unreachable(fmt::format("cannot attach to the PRRTE at {} ({})", quote(uri),
                                            PMIx_Error_string(status)));
    // Orders about sessions go to the primary server, which would otherwise be this process.
    if (has_elastic_dvm())
        pmix::require(PMIx_tool_set_server(&master, nullptr, 0), "cannot send orders to PRRTE");
}

} // namespace allot::attach
