#include "tools/allotd/serve.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "tools/allotd/claim.hpp"
#include "tools/allotd/log.hpp"
#include "tools/allotd/state_folder.hpp"
#include "tools/attach/delegating.hpp"
#include "tools/attach/scheduler.hpp"
#include "tools/process/files.hpp"
#include "tools/process/host_name.hpp"
#include "tools/process/limits.hpp"
#include "tools/process/signals.hpp"
#include "tools/rendezvous/runtime.hpp"
#include "tools/rendezvous/server_name.hpp"
#include "tools/secret/secret.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <list>

namespace allot::allotd {
namespace {

/// A file that holds the server's URI while this object lasts.
class UriFile {
public:
    UriFile(std::string path, const std::string& uri) : path_(std::move(path)) {
        process::replace_file(path_, uri + "\n", S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    }
    UriFile(const UriFile&) = delete;
    UriFile& operator=(const UriFile&) = delete;
    ~UriFile() { unlink(path_.c_str()); }

private:
    std::string path_;
};

allot_host_t callbacks_for(Log& log) {
    return {.context = &log, .log = [](void* context, int level, const char* line) {
                static_cast<Log*>(context)->write(level, line);
            }};
}

void reload(host::Plugin& plugin, Log& log) {
    try {
        plugin.reload();
    } catch (const InputError& error) {
        log.write(ALLOT_LOG_ERROR, fmt::format("kept the old cluster: {}", error.what()));
    }
}

/// The same for every name of a file, which need not exist yet.
std::filesystem::path real_path(const std::string& path) {
    std::error_code error;
    const std::filesystem::path whole = std::filesystem::absolute(path);
    const std::filesystem::path real = std::filesystem::weakly_canonical(whole, error);
    return error ? whole : real;
}

/// What a daemon serves, in terms that are the same at each start, and on each host.
struct Served {
    std::string name;
    std::string identity;
    std::string words;
    bool is_exclusive = true; ///< a parent lends each node to one daemon at a time by itself
};

/// `given` is the value of --cluster. In a batch job, the settings name a description of the job.
Served what_is_served(const std::string& given, const DaemonSettings& settings) {
    if (!given.empty()) {
        const std::filesystem::path file = real_path(given);
        return {file.stem(), file, "the cluster " + given};
    }
    if (const std::string& job = settings.plugin.at(ALLOT_OPTION_CLUSTER); !job.empty())
        return {"job", read_file(job), "this batch job"};
    if (const std::string& parent = settings.growth.server; !parent.empty())
        return {"borrowed", own_host_name() + ' ' + parent, "", false};
    return {process::short_host_name(), own_host_name(), "this machine"};
}

/// Chooses the state file too, unless the settings have one or want none.
std::list<Claim> claim_resources_and_state(DaemonSettings& settings, const std::string& cluster,
                                           const StateFolder& folder, Log& log) {
    const Served served = what_is_served(cluster, settings);
    const std::string stem = folder.stem_for(served.name, served.identity);
    std::list<Claim> claims;
    if (served.is_exclusive)
        claims.emplace_back(stem, served.words);
    if (settings.no_state)
        return claims;
    std::string& state = settings.plugin[ALLOT_OPTION_STATE];
    if (state.empty())
        state = stem + ".db";
    claims.emplace_back(real_path(state), "the state file " + state);
    settings.server.name = rendezvous::name_for_state(real_path(state));
    log.write(ALLOT_LOG_INFO, "the state is kept in " + state);
    return claims;
}

/// For peers on other hosts. Empty if they need none.
std::string secret_for(const DaemonSettings& settings, const StateFolder& folder, Log& log) {
    std::string given = secret::secret_from_environment();
    if (!given.empty() || settings.server.listen.empty() || settings.server.munge)
        return given;
    if (settings.insecure) {
        log.write(ALLOT_LOG_WARNING, "with --insecure, peers on other hosts are believed about who "
                                     "they are");
        return {};
    }
    const std::string file = folder.secret_file();
    log.write(ALLOT_LOG_INFO,
              fmt::format("peers on other hosts need {}={}", secret::secret_variable, file));
    setenv(secret::secret_variable, file.c_str(), 1);
    return secret::secret_from_environment();
}

} // namespace

void serve(DaemonSettings settings) {
    const process::Signals signals{SIGTERM, SIGINT, SIGHUP};
    Log log(settings.quiet ? ALLOT_LOG_WARNING : ALLOT_LOG_INFO);
    process::allow_many_files(); // each waiting request holds a connection open

    const rendezvous::RuntimeFolder runtime;
    const process::Descriptor claim = runtime.claim();
    if (!claim.is_open() && settings.uri_file.empty())
        throw std::runtime_error("you have an allotd running already; give a second one its own "
                                 "--uri-file");
    const StateFolder folder(runtime);
    std::string& key_file = settings.plugin[ALLOT_OPTION_KEY_FILE];
    const bool has_default_key = key_file.empty();
    if (has_default_key)
        key_file = folder.key_file();
    settings.server.warn = [&log](const std::string& line) { log.write(ALLOT_LOG_WARNING, line); };

    const std::string cluster = settings.plugin[ALLOT_OPTION_CLUSTER];
    parent::NodeSources sources(
        settings.growth, settings.plugin,
        [&log](int level, const std::string& line) { log.write(level, line); });
    settings.server.secret = secret_for(settings, folder, log);

    const std::list<Claim> claims = claim_resources_and_state(settings, cluster, folder, log);
    attach::DelegatingPlugin plugin(settings.plugin, callbacks_for(log));
    // Commands look for the key beside the URI.
    if (has_default_key && real_path(key_file) != real_path(runtime.key_file()))
        process::replace_file(runtime.key_file(), read_file(key_file), S_IRUSR | S_IWUSR);
    const std::unique_ptr<parent::Link> link = sources.attach(plugin);
    server::Server server(plugin, attach::as_scheduler_of(settings.dvm, settings.server));
    attach::attach_to(settings.dvm, server);
    if (!claim.is_open())
        log.write(ALLOT_LOG_WARNING, "you have another allotd running, which is the one that "
                                     "commands find unless given --server or PMIX_SERVER_URI");

    const std::string uri = server.network_uri();
    std::list<UriFile> uri_files;
    if (claim.is_open())
        uri_files.emplace_back(runtime.uri_file(), uri);
    if (!settings.uri_file.empty())
        uri_files.emplace_back(settings.uri_file, uri);
    log.write(ALLOT_LOG_INFO, fmt::format("allotd {} ready at {}", PACKAGE_VERSION, uri));

    while (signals.wait().si_signo == SIGHUP)
        reload(plugin, log);
    log.write(ALLOT_LOG_INFO, "stopping");
}

} // namespace allot::allotd
