#include "tools/server/server.hpp"

#include "attrs/blocks.hpp"
#include "attrs/registration.hpp"
#include "attrs/replies.hpp"
#include "include/allot.h"
#include "tools/compat/server/overrides.hpp"
#include "tools/compat/server/releases.hpp"
#include "tools/net/interface.hpp"
#include "tools/net/sockets.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/pmix/libpmix.hpp"
#include "tools/server/job_environment.hpp"
#include "tools/server/shutdown.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <pmix_server.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <random>

namespace allot::server {
namespace {

constexpr const char* longest_message_variable = "PMIX_MCA_ptl_base_max_msg_size";
constexpr const char* longest_message_mib = "64";

/// PMIx's upcalls carry no context.
Server* running = nullptr;

/// A namespace owns what it was granted, across restarts too, so a name must never come again.
std::string fresh_name(std::string_view kind) {
    std::random_device random;
    return fmt::format("{}-{:08x}{:08x}", kind, random(), random());
}

/// A tool may send any keys that it likes, but libpmix puts its own after them.
const pmix_value_t* last_value(Infos infos, std::string_view key, pmix_data_type_t type) {
    const pmix_value_t* found = nullptr;
    for (const pmix_info_t& info : infos)
        if (key_of(info) == key && info.value.type == type)
            found = &info.value;
    return found;
}

std::optional<pmix_proc_t> claimed_name(Infos tool) {
    const pmix_value_t* nspace = last_value(tool, PMIX_NSPACE, PMIX_STRING);
    const pmix_value_t* rank = last_value(tool, PMIX_RANK, PMIX_PROC_RANK);
    if (nspace == nullptr || nspace->data.string == nullptr || rank == nullptr)
        return std::nullopt;
    return proc_named(nspace->data.string, rank->data.rank);
}

void prepare_environment(const ServerOptions& options) {
    // Otherwise lost peers are reported a second late.
    setenv("PMIX_MCA_pmix_event_caching_window", "0", 1);
    // The other stores keep files, which a killed server would leave behind.
    setenv("PMIX_MCA_gds", "hash", 1);
    // libpmix 4 and 5 would allocate whatever size a message's header claims.
    setenv(longest_message_variable, longest_message_mib, 1);
    if (options.munge)
        setenv("PMIX_MCA_psec", "munge", 1);
}

/// libpmix itself listens on loopback alone.
InfoArray settings_for(const pmix_proc_t& self, const ServerOptions& options) {
    InfoArray settings{{PMIX_SERVER_NSPACE, self.nspace},
                       {PMIX_SERVER_RANK, pmix_value_t{PMIX_PROC_RANK, {.rank = self.rank}}},
                       {PMIX_SERVER_REMOTE_CONNECTIONS, false},
                       // libpmix 6.1 would crash as it printed a complaint about a peer.
                       {PMIX_IOF_LOCAL_OUTPUT, false},
                       {PMIX_TCP_DISABLE_IPV6, true},
                       {PMIX_TCP_IPV4_PORT, options.listen.empty() ? options.port : 0},
                       {PMIX_TCP_IF_INCLUDE, net::find_interface("127.0.0.1").name}};
    return settings.append(options.settings);
}

std::string start_failure(const ServerOptions& options) {
    std::string text = "cannot start a PMIx server";
    if (options.listen.empty() && options.port != 0)
        text += fmt::format(" at port {}", options.port);
    if (options.munge)
        text += " with MUNGE, which needs munged running and a libpmix built with it";
    return text;
}

/// As a URI begins.
std::string name_of(const pmix_proc_t& proc) {
    return fmt::format("{}.{}", proc.nspace, proc.rank);
}

gate::AdmissionRules rules_for(const pmix_proc_t& self, const ServerOptions& options) {
    gate::AdmissionRules rules{.munge = options.munge, .other_hosts = !options.listen.empty()};
    if (!options.secret.empty())
        rules.proofs.emplace(options.secret, name_of(self));
    return rules;
}

/// Passes a reply on to a callback that takes only its status.
struct StatusCallback {
    pmix_op_cbfunc_t done;
    void* data;

    static void call(pmix_status_t status, pmix_info_t* /*infos*/, std::size_t /*size*/, void* self,
                     pmix_release_cbfunc_t release, void* release_data) {
        const std::unique_ptr<StatusCallback> callback(static_cast<StatusCallback*>(self));
        callback->done(status, callback->data);
        if (release != nullptr)
            release(release_data);
    }
};

} // namespace

struct Upcalls {
    static pmix_status_t allocate(const pmix_proc_t* client, pmix_alloc_directive_t directive,
                                  const pmix_info_t* request, std::size_t size,
                                  pmix_info_cbfunc_t reply, void* reply_data) noexcept {
        if (!running->knows(*client))
            return PMIX_ERR_NO_PERMISSIONS;
        return running->allocator_.allocate(*client, directive, infos_of(request, size), reply,
                                            reply_data);
    }

    /// `resource_block` of libpmix 6. The allocator takes it as a directive of allot's own.
    static pmix_status_t change_block(const pmix_proc_t* client, std::uint8_t directive,
                                      const char* block, const ResourceUnit* units,
                                      std::size_t unit_count, const pmix_info_t* /*infos*/,
                                      std::size_t /*info_count*/, pmix_op_cbfunc_t done,
                                      void* done_data) noexcept {
        const InfoArray change =
            block_change(directive, block != nullptr ? block : "", {units, unit_count});
        auto* caller = new (std::nothrow) StatusCallback{done, done_data};
        if (caller == nullptr)
            return PMIX_ERR_NOMEM;
        const pmix_status_t status = allocate(client, ALLOT_CHANGE_BLOCK, change.data(),
                                              change.size(), StatusCallback::call, caller);
        if (status != PMIX_SUCCESS)
            delete caller;
        return status;
    }

    static pmix_status_t query(pmix_proc_t* client, pmix_query_t* queries, std::size_t size,
                               pmix_info_cbfunc_t reply, void* reply_data) noexcept {
        return running->allocator_.query(client, {queries, size}, reply, reply_data);
    }

    static void tool_connected(pmix_info_t* infos, std::size_t size,
                               pmix_tool_connection_cbfunc_t reply, void* reply_data) noexcept {
        if (std::optional<pmix_proc_t> tool = running->name_tool(infos_of(infos, size)))
            reply(PMIX_SUCCESS, &*tool, reply_data);
    }

    static pmix_status_t client_finalized(const pmix_proc_t* client, void* /*object*/,
                                          pmix_op_cbfunc_t /*reply*/, void* /*data*/) noexcept {
        running->on_departure(*client);
        return PMIX_OPERATION_SUCCEEDED;
    }

    static pmix_status_t abort(const pmix_proc_t* /*client*/, void* /*object*/, int status,
                               const char* message, pmix_proc_t* /*procs*/, std::size_t /*size*/,
                               pmix_op_cbfunc_t reply, void* reply_data) noexcept {
        if (!running->options_.on_abort)
            return PMIX_ERR_NOT_SUPPORTED;
        running->options_.on_abort(status, message != nullptr ? message : "");
        reply(PMIX_SUCCESS, reply_data);
        return PMIX_SUCCESS;
    }

    static pmix_status_t spawn(const pmix_proc_t* parent, const pmix_info_t* infos,
                               std::size_t size, const pmix_app_t* apps, std::size_t app_count,
                               pmix_spawn_cbfunc_t reply, void* reply_data) noexcept {
        if (!running->options_.on_spawn)
            return PMIX_ERR_NOT_SUPPORTED;
        if (!running->knows(*parent))
            return PMIX_ERR_NO_PERMISSIONS;
        return running->options_.on_spawn(*parent, infos_of(infos, size), {apps, app_count},
                                          running->pulled_, reply, reply_data);
    }

    /// libpmix itself keeps the list of who takes what.
    static pmix_status_t pull_output(const pmix_proc_t* /*procs*/, std::size_t /*proc_count*/,
                                     const pmix_info_t* /*infos*/, std::size_t /*info_count*/,
                                     pmix_iof_channel_t channels, pmix_op_cbfunc_t /*reply*/,
                                     void* /*data*/) noexcept {
        if (!running->options_.on_spawn)
            return PMIX_ERR_NOT_SUPPORTED;
        running->pulled_ |= channels;
        return PMIX_OPERATION_SUCCEEDED;
    }

    /// Every rank is here, so what they brought is all that there is.
    static pmix_status_t fence(const pmix_proc_t* /*procs*/, std::size_t /*proc_count*/,
                               const pmix_info_t* /*infos*/, std::size_t /*info_count*/, char* data,
                               std::size_t size, pmix_modex_cbfunc_t reply,
                               void* reply_data) noexcept {
        reply(PMIX_SUCCESS, data, size, reply_data, std::free, data);
        return PMIX_SUCCESS;
    }

    /// PMIx merges losses that come close together: one peer is the source, and the rest are infos.
    static void connection_lost(std::size_t /*handler*/, pmix_status_t /*code*/,
                                const pmix_proc_t* source, pmix_info_t* infos, std::size_t size,
                                pmix_info_t* /*results*/, std::size_t /*result_count*/,
                                pmix_event_notification_cbfunc_fn_t handled,
                                void* handled_data) noexcept {
        if (!pmix::is_raised_by_peer(infos_of(infos, size))) {
            running->on_departure(*source);
            for (const pmix_info_t& info : infos_of(infos, size))
                if (key_of(info) == PMIX_PROCID && info.value.type == PMIX_PROC)
                    running->on_departure(*info.value.data.proc);
        }
        if (handled != nullptr)
            handled(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, handled_data);
    }
};

Server::Server(host::Allocator& allocator, ServerOptions options)
    : allocator_(allocator), options_(std::move(options)),
      self_(proc_named(fresh_name(options_.name), 0)) {
    auto gate = std::make_unique<gate::Gate>(rules_for(self_, options_), options_.warn);
    if (!options_.listen.empty()) {
        network_address_ = options_.listen == all_interfaces
                               ? "0.0.0.0"
                               : net::find_interface(options_.listen).address;
        process::Descriptor listener = net::listen_on(network_address_, options_.port);
        network_port_ = net::port_of(listener.get());
        gate->add_listener(std::move(listener));
    }
    running = this;
    gate_ = &compat::install_gate(std::move(gate));
    start_pmix();
    uri_ = fmt::format("{};tcp4://127.0.0.1:{}", name_of(self_), gate_->loopback_port());
    gate_->open();
}

Server::~Server() {
    gate_->close();
    allocator_.stop();
    send_last_replies(*gate_);
    halt_progress_thread();
    remove_contact_files(uri_);
}

std::string Server::network_uri(const std::string& host) const {
    if (options_.listen.empty())
        return uri_;
    return fmt::format("{};tcp4://{}:{}", name_of(self_),
                       options_.listen == all_interfaces ? host : network_address_, network_port_);
}

void Server::start_pmix() {
    prepare_environment(options_);
    std::signal(SIGPIPE, SIG_IGN);

    const pmix_server_module_t declared{.client_finalized = Upcalls::client_finalized,
                                        .abort = Upcalls::abort,
                                        .fence_nb = Upcalls::fence,
                                        .spawn = Upcalls::spawn,
                                        .query = Upcalls::query,
                                        .tool_connected = Upcalls::tool_connected,
                                        .allocate = Upcalls::allocate,
                                        .iof_pull = Upcalls::pull_output};
    // A newer libpmix copies a longer module than these headers declare.
    std::array<void*, 64> upcalls{};
    std::memcpy(upcalls.data(), &declared, sizeof declared);
    if (const auto slot = compat::slot_of_resource_block(pmix::loaded_version()))
        upcalls.at(*slot) = reinterpret_cast<void*>(Upcalls::change_block);
    auto* module = reinterpret_cast<pmix_server_module_t*>(upcalls.data());
    const InfoArray settings = settings_for(self_, options_);
    pmix::require(PMIx_server_init(module, settings.data(), settings.size()),
                  start_failure(options_));
    // In this process's children it would limit the size of replies.
    unsetenv(longest_message_variable);
    on_progress_thread(compat::guard_event_loop);
    register_attributes();

    pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
    const pmix_status_t handler = PMIx_Register_event_handler(
        &lost, 1, nullptr, 0, Upcalls::connection_lost, nullptr, nullptr);
    pmix::require(std::min(handler, PMIX_SUCCESS), "cannot watch for lost peers");
}

std::vector<std::vector<std::string>> Server::add_job(std::uint32_t size) {
    const pmix_proc_t job = proc_named(fresh_name("job"), PMIX_RANK_WILDCARD);
    const InfoArray description = job_description(size);
    pmix::require(PMIx_server_register_nspace(job.nspace, static_cast<int>(size),
                                              description.data(), description.size(), nullptr,
                                              nullptr),
                  "cannot register the job");
    Peers peers{.is_job = true};
    std::vector<std::vector<std::string>> environments;
    for (pmix_rank_t rank = 0; rank < size; ++rank) {
        const pmix_proc_t proc = proc_named(job.nspace, rank);
        pmix::require(
            PMIx_server_register_client(&proc, geteuid(), getegid(), nullptr, nullptr, nullptr),
            "cannot register a rank");
        peers.ranks.insert(rank);
        environments.push_back(environment_of(proc, uri_));
    }
    const std::scoped_lock lock(mutex_);
    namespaces_.emplace(job.nspace, std::move(peers));
    return environments;
}

/// Names a tool. With MUNGE, libpmix checks the uid just after this, and hangs up if it is false.
/// Since a refusal would crash libpmix 4 and 5, a tool that is not wanted is either left
/// unknown, or gets no name and so is never let in.
std::optional<pmix_proc_t> Server::name_tool(Infos tool) {
    const pmix_value_t* user = last_value(tool, PMIX_USERID, PMIX_UINT32);
    const std::optional<pmix_proc_t> claimed = claimed_name(tool);
    const pmix_proc_t fresh = proc_named(fresh_name("tool"), 0);
    if (user == nullptr || (!options_.munge && user->data.uint32 != geteuid())) {
        options_.warn("another user's tool has connected; its requests will be refused");
        return fresh;
    }
    // Among several users, choosing one's name would be a way to take over another's allocations.
    // libpmix lets some tools keep theirs whatever the host says; those stay unknown.
    if (options_.munge && claimed && knows(*claimed)) {
        options_.warn("a tool claimed the name of another, and is not answered");
        return std::nullopt;
    }
    const pmix_proc_t name = options_.munge ? fresh : claimed.value_or(fresh);
    allocator_.identify(name.nspace, user->data.uint32);
    expect(name);
    return name;
}

void Server::expect(const pmix_proc_t& peer) {
    const std::scoped_lock lock(mutex_);
    namespaces_[peer.nspace].ranks.insert(peer.rank);
}

bool Server::knows(const pmix_proc_t& proc) {
    const std::scoped_lock lock(mutex_);
    const auto found = namespaces_.find(std::string_view(proc.nspace));
    return found != namespaces_.end() && found->second.ranks.contains(proc.rank);
}

void Server::on_departure(const pmix_proc_t& proc) {
    const std::scoped_lock lock(mutex_);
    const auto found = namespaces_.find(std::string_view(proc.nspace));
    if (found == namespaces_.end() || !found->second.ranks.contains(proc.rank))
        return;
    allocator_.gone(proc);
    // A job's rank may be a script, whose programs connect one after another.
    if (found->second.is_job)
        return;
    found->second.ranks.erase(proc.rank);
    if (!found->second.ranks.empty())
        return;
    namespaces_.erase(found);
    allocator_.gone(proc_named(proc.nspace, PMIX_RANK_WILDCARD));
    // With no callback the call would wait, for the very thread that it is on.
    PMIx_server_deregister_nspace(
        proc.nspace, [](pmix_status_t /*status*/, void* /*data*/) {}, nullptr);
}

} // namespace allot::server
