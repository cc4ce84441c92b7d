#include "tools/cli/job/private_server.hpp"

#include "tools/command/scheduler_options.hpp"
#include "tools/dispatch/submitting.hpp"
#include "tools/rendezvous/runtime.hpp"
#include "tools/secret/secret.hpp"

namespace allot::cli {

std::vector<Option> options_for(PrivateServerOptions& options) {
    return all_options(
        {scheduler_options(options.plugin),
         {grace_option(options.plugin)},
         cap_options(options.plugin),
         parent::options_for(options.growth),
         {{"-v,--verbose", "", "Print each decision on standard error", &options.verbose}}});
}

PrivateServer::PrivateServer(PrivateServerOptions options, std::string name, OnAbort on_abort)
    : name_(std::move(name)), verbose_(options.verbose),
      runtime_(std::filesystem::temp_directory_path() / "allot-run-") {
    // A job has a connection for each worker, and for each rank of an MPI task.
    process::allow_many_files();
    sources_.emplace(options.growth, options.plugin,
                     [this](int level, const std::string& line) { log(level, line); });
    setenv(rendezvous::runtime_variable, runtime_.path().c_str(), 1);
    options.plugin[ALLOT_OPTION_KEY_FILE] = rendezvous::RuntimeFolder().key_file();

    server::ServerOptions server{.warn = [this](auto& line) { log(ALLOT_LOG_WARNING, line); },
                                 .on_abort = std::move(on_abort)};
    // The user may come from a login node.
    const bool listens = sources_->spans_hosts() || batch::enclosing_system() != nullptr;
    if (listens) {
        server.listen = server::all_interfaces;
        server.secret = secret::make_secret();
        setenv(secret::secret_variable, server.secret.c_str(), 1);
    }
    const auto write_log = [](void* self, int level, const char* line) {
        static_cast<PrivateServer*>(self)->log(level, line);
    };
    plugin_.emplace(options.plugin, allot_host_t{.context = this, .log = write_log});
    link_ = sources_->attach(*plugin_);
    dispatch::Hub& hub = sources_->hub();
    wire::Contact contact = hub.contact(listens);
    server.on_spawn = [this](auto&&... upcall) { return spawns_->spawn(upcall...); };
    server_.emplace(*plugin_, std::move(server));
    uri_ = listens ? server_->network_uri(sources_->address()) : server_->uri();
    contact.server = pmix::server_name_in(uri_);
    setenv(wire::dispatcher_variable, contact.text().c_str(), 1);
    wire::Enrol inherited{dispatch::inheritance().environment, limits_};
    process::set_variable(inherited.environment, "PMIX_SERVER_URI", uri_);
    spawns_.emplace(hub, dispatcher_, std::move(inherited),
                    [this](auto& line) { log(ALLOT_LOG_WARNING, line); });
    hub.call([&] {
        dispatcher_.emplace(hub, dispatch::link_to_plugin(hub.loop(), *plugin_,
                                                          options.plugin[ALLOT_OPTION_KEY_FILE]));
    });
    if (batch::enclosing_system() != nullptr)
        notice_.emplace(uri_, options.plugin[ALLOT_OPTION_KEY_FILE]);
}

PrivateServer::~PrivateServer() {
    notice_.reset();
    dispatch::close_and_wait(sources_->hub(), dispatcher_);
}

void PrivateServer::log(int level, const std::string& line) const {
    if (level < ALLOT_LOG_INFO || verbose_)
        std::fprintf(stderr, "%s: %s\n", name_.c_str(), line.c_str());
}

} // namespace allot::cli
