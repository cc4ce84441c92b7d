#include "tools/allotd/serve.hpp"

#include "matcher/text/error.hpp"
#include "tools/allotd/log.hpp"
#include "tools/attach/delegating.hpp"
#include "tools/attach/scheduler.hpp"
#include "tools/host/runtime.hpp"
#include "tools/host/secret.hpp"
#include "tools/host/signals.hpp"
#include "tools/process/limits.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <list>

namespace allot::allotd {
namespace {

/// A file that holds the server's URI while this object lasts.
class UriFile {
public:
    UriFile(std::string path, const std::string& uri) : path_(std::move(path)) {
        host::replace_file(path_, uri + "\n", S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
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

void warn_of_choices(const Settings& settings, bool is_default, Log& log) {
    if (!is_default)
        log.write(ALLOT_LOG_WARNING, "you have another allotd running, which is the one that "
                                     "commands find unless given --server or PMIX_SERVER_URI");
    if (!settings.server.listen.empty() && !settings.server.munge && settings.server.secret.empty())
        log.write(ALLOT_LOG_WARNING, "without --munge or ALLOT_SECRET, peers on other hosts are "
                                     "believed about who they are");
}

} // namespace

void serve(Settings settings) {
    const host::Signals signals{SIGTERM, SIGINT, SIGHUP};
    Log log(settings.quiet ? ALLOT_LOG_WARNING : ALLOT_LOG_INFO);
    process::allow_many_files(); // each waiting request holds a connection open

    const host::RuntimeFolder runtime;
    const process::Descriptor claim = runtime.claim();
    if (!claim.is_open() && settings.uri_file.empty())
        throw std::runtime_error("you have an allotd running already; give a second one its own "
                                 "--uri-file");
    if (std::string& key_file = settings.plugin[ALLOT_OPTION_KEY_FILE]; key_file.empty())
        key_file = runtime.key_file();
    settings.server.secret = host::secret_from_environment();
    settings.server.warn = [&log](const std::string& line) { log.write(ALLOT_LOG_WARNING, line); };

    parent::Resources resources(
        settings.growth, settings.plugin,
        [&log](int level, const std::string& line) { log.write(level, line); });
    attach::DelegatingPlugin plugin(settings.plugin, callbacks_for(log));
    const std::unique_ptr<parent::Link> link = resources.attach(plugin);
    host::Server server(plugin, attach::as_scheduler_of(settings.dvm, settings.server));
    attach::attach_to(settings.dvm, server);
    warn_of_choices(settings, claim.is_open(), log);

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
