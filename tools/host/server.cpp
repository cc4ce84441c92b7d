#include "tools/host/server.hpp"

#include "tools/host/connection.hpp"
#include "tools/host/gate.hpp"
#include "tools/host/interface.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <pmix_server.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>

namespace allot::host {
namespace {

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
    if (options.munge)
        setenv("PMIX_MCA_psec", "munge", 1);
}

InfoArray settings_for(const pmix_proc_t& self, const Interface& interface,
                       const ServerOptions& options) {
    InfoArray settings{{PMIX_SERVER_NSPACE, self.nspace},
                       {PMIX_SERVER_RANK, pmix_value_t{PMIX_PROC_RANK, {.rank = self.rank}}},
                       {PMIX_SERVER_REMOTE_CONNECTIONS, !interface.address.starts_with("127.")},
                       {PMIX_TCP_DISABLE_IPV6, true},
                       {PMIX_TCP_IPV4_PORT, options.port},
                       {PMIX_TCP_IF_INCLUDE, interface.name}};
    return settings.append(options.settings);
}

std::string start_failure(const ServerOptions& options) {
    std::string text = "cannot start a PMIx server";
    if (!options.listen.empty())
        text += " on " + options.listen;
    if (options.port != 0)
        text += fmt::format(" at port {}", options.port);
    if (options.munge)
        text += " with MUNGE, which needs munged running and a libpmix built with it";
    return text;
}

/// Takes a string from malloc.
std::string adopt(char* text) {
    const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
    return text;
}

std::string uri_of(const pmix_proc_t& self) {
    pmix_value_t* value = nullptr;
    require(PMIx_Get(&self, PMIX_SERVER_URI, nullptr, 0, &value), "cannot learn the server's URI");
    const std::unique_ptr<pmix_value_t, void (*)(void*)> owner(value, std::free);
    return adopt(value->data.string);
}

InfoArray job_description(std::uint32_t size) {
    std::string ranks = "0";
    for (std::uint32_t rank = 1; rank < size; ++rank)
        ranks += fmt::format(",{}", rank);
    return {{PMIX_UNIV_SIZE, size},       {PMIX_JOB_SIZE, size}, {PMIX_LOCAL_SIZE, size},
            {PMIX_MAX_PROCS, size},       {PMIX_NUM_NODES, 1U},  {PMIX_LOCAL_PEERS, ranks},
            {PMIX_NODE_MAP, host_name()}, {PMIX_PROC_MAP, ranks}};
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
    for (char** entry = entries; *entry != nullptr; ++entry)
        if (std::string text = adopt(*entry); !text.starts_with(server))
            environment.push_back(std::move(text));
    std::free(entries);
    require(status, "cannot prepare a rank's environment");
    return environment;
}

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

    static pmix_status_t query(pmix_proc_t* client, pmix_query_t* queries, std::size_t size,
                               pmix_info_cbfunc_t reply, void* reply_data) noexcept {
        return running->allocator_.query(client, {queries, size}, reply, reply_data);
    }

    static void tool_connected(pmix_info_t* infos, std::size_t size,
                               pmix_tool_connection_cbfunc_t reply, void* reply_data) noexcept {
        if (std::optional<pmix_proc_t> tool = running->welcome(infos_of(infos, size)))
            reply(PMIX_SUCCESS, &*tool, reply_data);
    }

    static pmix_status_t client_finalized(const pmix_proc_t* client, void* /*object*/,
                                          pmix_op_cbfunc_t /*reply*/, void* /*data*/) noexcept {
        running->part_with(*client);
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
        running->part_with(*source);
        for (const pmix_info_t& info : infos_of(infos, size))
            if (key_of(info) == PMIX_PROCID && info.value.type == PMIX_PROC)
                running->part_with(*info.value.data.proc);
        if (handled != nullptr)
            handled(PMIX_SUCCESS, nullptr, 0, nullptr, nullptr, handled_data);
    }
};

Server::Server(Allocator& allocator, ServerOptions options)
    : allocator_(allocator), options_(std::move(options)) {
    running = this;
    prepare_environment(options_);
    std::signal(SIGPIPE, SIG_IGN);
    set_admission({.other_users = options_.munge,
                   .other_hosts = !options_.listen.empty(),
                   .warn = options_.warn});

    // A newer libpmix copies a longer module than these headers declare.
    struct {
        pmix_server_module_t module;
        std::array<void*, 32> later_upcalls;
    } padded{{.client_finalized = Upcalls::client_finalized,
              .abort = Upcalls::abort,
              .fence_nb = Upcalls::fence,
              .query = Upcalls::query,
              .tool_connected = Upcalls::tool_connected,
              .allocate = Upcalls::allocate}};
    const pmix_proc_t self = proc_named(fresh_name("allotd"), 0);
    const Interface interface =
        find_interface(options_.listen.empty() ? "127.0.0.1" : options_.listen);
    const InfoArray settings = settings_for(self, interface, options_);
    require(PMIx_server_init(&padded.module, settings.data(), settings.size()),
            start_failure(options_));

    pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
    const pmix_status_t handler = PMIx_Register_event_handler(
        &lost, 1, nullptr, 0, Upcalls::connection_lost, nullptr, nullptr);
    require(std::min(handler, PMIX_SUCCESS), "cannot watch for lost peers");
    uri_ = uri_of(self);
    if (uri_.find(fmt::format("//{}:", interface.address)) == std::string::npos) {
        PMIx_server_finalize();
        throw std::runtime_error(fmt::format(
            "PMIx listens only on an interface's first address, and {} is not that of {}",
            interface.address, interface.name));
    }
}

Server::~Server() {
    allocator_.stop();
    // Finalizing holds PMIx's lock while it waits for the progress thread, which must therefore
    // make no more calls of PMIx.
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    PMIx_server_finalize();
    running = nullptr;
}

std::vector<std::vector<std::string>> Server::add_job(std::uint32_t size) {
    const pmix_proc_t job = proc_named(fresh_name("job"), PMIX_RANK_WILDCARD);
    const InfoArray description = job_description(size);
    require(PMIx_server_register_nspace(job.nspace, static_cast<int>(size), description.data(),
                                        description.size(), nullptr, nullptr),
            "cannot register the job");
    Peers peers{.is_job = true};
    std::vector<std::vector<std::string>> environments;
    for (pmix_rank_t rank = 0; rank < size; ++rank) {
        const pmix_proc_t proc = proc_named(job.nspace, rank);
        require(PMIx_server_register_client(&proc, geteuid(), getegid(), nullptr, nullptr, nullptr),
                "cannot register a rank");
        peers.ranks.insert(rank);
        environments.push_back(environment_of(proc, uri_));
    }
    const std::scoped_lock lock(mutex_);
    namespaces_.emplace(job.nspace, std::move(peers));
    return environments;
}

/// Names a tool. With MUNGE, libpmix checks the uid just after this, and hangs up if it is false.
/// Since a refusal would crash libpmix (see gate.hpp), a tool that is not wanted is either left
/// unknown, or gets no name and so is never let in.
std::optional<pmix_proc_t> Server::welcome(Infos tool) {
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

/// Holds the mutex throughout, so that the destructor cannot start to finalize PMIx meanwhile.
void Server::part_with(const pmix_proc_t& proc) {
    const std::scoped_lock lock(mutex_);
    const auto found = namespaces_.find(std::string_view(proc.nspace));
    if (closing_ || found == namespaces_.end() || !found->second.ranks.contains(proc.rank))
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

} // namespace allot::host
