#include "tools/server/job_environment.hpp"

#include "matcher/text/hostname.hpp"
#include "tools/pmix/connection.hpp"

#include <fmt/core.h>
#include <pmix_server.h>

#include <cstdlib>
#include <cstring>
#include <memory>

namespace allot::server {
namespace {

/// Takes a string from malloc.
std::string adopt(char* text) {
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    return text;
}

} // namespace

InfoArray job_description(std::uint32_t size) {
    std::string ranks = "0";
    for (std::uint32_t rank = 1; rank < size; ++rank)
        ranks += fmt::format(",{}", rank);
    return {{PMIX_UNIV_SIZE, size},           {PMIX_JOB_SIZE, size}, {PMIX_LOCAL_SIZE, size},
            {PMIX_MAX_PROCS, size},           {PMIX_NUM_NODES, 1U},  {PMIX_LOCAL_PEERS, ranks},
            {PMIX_NODE_MAP, own_host_name()}, {PMIX_PROC_MAP, ranks}};
}

std::vector<std::string> environment_of(const pmix_proc_t& rank, const std::string& uri) {
    // PMIx replaces and appends entries with free and realloc.
    std::size_t count = 0;
    while (environ[count] != nullptr)
        ++count;
    auto** entries = static_cast<char**>(std::calloc(count + 1, sizeof(char*)));
    for (std::size_t index = 0; index < count; ++index)
        entries[index] = strdup(environ[index]);
    const pmix_status_t status = PMIx_server_setup_fork(&rank, &entries);

    // PMIx sets only numbered variants of this variable, and tools read the plain one.
    const std::string server = "PMIX_SERVER_URI=";
    std::vector<std::string> environment{server + uri};
    // The server of an `allot wrap` further out would be found first.
    for (char** entry = entries; *entry != nullptr; ++entry)
        if (std::string text = adopt(*entry);
            !text.starts_with(server) && !text.starts_with("ALLOT_SERVER="))
            environment.push_back(std::move(text));
    std::free(entries);
    pmix::require(status, "cannot prepare a rank's environment");
    return environment;
}

} // namespace allot::server
