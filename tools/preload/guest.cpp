// allot-guest.so: what shim.c runs in place of the PMIx server calls of a launcher.

#include "matcher/text/words.hpp"
#include "tools/host/plugin.hpp"
#include "tools/preload/environment.hpp"
#include "tools/preload/guarded.hpp"
#include "tools/preload/launch_cores.hpp"
#include "tools/preload/queries.hpp"
#include "tools/preload/spawner.hpp"
#include "tools/process/environment.hpp"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <utility>

/// libpmix's own function of that name.
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace allot::preload {
namespace {

/// The launcher's own upcalls, as far as the guest needs them. Any may be null.
struct LauncherModule {
    pmix_server_alloc_fn_t allocate;
    pmix_server_query_fn_t query;
    pmix_server_client_finalized_fn_t client_finalized;
    pmix_server_spawn_fn_t spawn;
    pmix_server_job_control_fn_t job_control;
};

struct Guest {
    LauncherModule launcher_module;
    const allot_plugin_t& plugin; ///< even where an allotd answers, to tell which keys are allot's
    std::unique_ptr<Authority> authority;
    Requests requests{*authority};
    LaunchCores launch_cores{*authority, requests};
    SpawnedRanks spawned_ranks{requests, launcher_module.job_control};
    Spawner spawner{requests, spawned_ranks, launcher_module.spawn};
};

/// PMIx's upcalls carry no context. Not a value, since launchers call exit while threads run.
Guest* guest = nullptr;

void on_event(pmix_status_t event, const pmix_proc_t& target, InfoArray details) {
    guarded("cannot pass on an event", [&] {
        if (!Requests::is_own(target))
            notify_peer(event, target, std::move(details));
        else if (event == ALLOT_EVENT_STOP_STEP)
            guest->spawned_ranks.stop(details);
        else if (const pmix_info_t* reason = find_info(details, ALLOT_REASON);
                 event == ALLOT_EVENT_WAITING && reason != nullptr)
            warn("a spawn waits for cores: " + std::string{read_text(*reason)});
        return PMIX_SUCCESS;
    });
}

std::unique_ptr<Authority> chosen_authority() {
    if (const char* relay = std::getenv(relay_variable)) {
        const std::vector<std::string_view> words = split(relay, '\n');
        return relayed_authority({words.begin(), words.end()}, on_event);
    }
    return embedded_authority(process::variable(cluster_variable),
                              std::getenv(verbose_variable) != nullptr, on_event);
}

void report_gone(const pmix_proc_t& proc) {
    guarded("cannot report that a process has ended", [&] {
        if (guest != nullptr)
            guest->authority->gone(proc);
        return PMIX_SUCCESS;
    });
}

pmix_status_t allocate(const pmix_proc_t* client, pmix_alloc_directive_t directive,
                       const pmix_info_t* data, std::size_t size, pmix_info_cbfunc_t cbfunc,
                       void* cbdata) {
    return guarded("cannot pass on a request", [&] {
        return guest->authority->allocate(*client, directive, infos_of(data, size), cbfunc, cbdata);
    });
}

pmix_status_t query(pmix_proc_t* client, pmix_query_t* queries, std::size_t size,
                    pmix_info_cbfunc_t cbfunc, void* cbdata) {
    const QueryRouter router{guest->plugin, *guest->authority, guest->launcher_module.query};
    return guarded("cannot pass on a query", [&] {
        return router.route(client, {queries, size}, cbfunc, cbdata);
    });
}

pmix_status_t finalized(const pmix_proc_t* client, void* object, pmix_op_cbfunc_t cbfunc,
                        void* cbdata) {
    report_gone(*client);
    const pmix_server_client_finalized_fn_t launcher = guest->launcher_module.client_finalized;
    return launcher != nullptr ? launcher(client, object, cbfunc, cbdata)
                               : PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t spawn(const pmix_proc_t* client, const pmix_info_t* job, std::size_t job_size,
                    const pmix_app_t* apps, std::size_t app_count, pmix_spawn_cbfunc_t cbfunc,
                    void* cbdata) {
    return guarded("cannot spawn", [&] {
        return guest->spawner.spawn(*client, infos_of(job, job_size), {apps, app_count}, cbfunc,
                                    cbdata);
    });
}

/// Returns the upcalls that the module had.
LauncherModule install(const LauncherModule& upcalls, pmix_server_module_t& module) {
    return {std::exchange(module.allocate, upcalls.allocate),
            std::exchange(module.query, upcalls.query),
            std::exchange(module.client_finalized, upcalls.client_finalized),
            std::exchange(module.spawn, upcalls.spawn),
            std::exchange(module.job_control, upcalls.job_control)};
}

void prepare_rank(const pmix_proc_t& rank, process::Words& environment) {
    const bool is_pinned = process::find_variable(environment, pinned_variable).has_value();
    remove_wrap_variables(environment);
    if (guest == nullptr)
        return;
    guest->spawner.add_job(rank.nspace);
    guest->spawned_ranks.invite(environment);
    if (!is_pinned)
        guest->launch_cores.move_if_taken(rank, environment);
}

/// The launcher frees the list and its entries.
void replace_list(char**& list, const process::Words& words) {
    for (char** entry = list; *entry != nullptr; ++entry)
        std::free(*entry);
    std::free(list);
    list = static_cast<char**>(std::calloc(words.size() + 1, sizeof(char*)));
    std::ranges::transform(words, list, [](auto& word) { return strdup(word.c_str()); });
}

} // namespace
} // namespace allot::preload

using namespace allot::preload;
using allot::proc_named;

#pragma GCC visibility push(default)

/// Only libpmix knows how long a module is, so the launcher's is changed for the call, not copied.
pmix_status_t PMIx_server_init(pmix_server_module_t* module, pmix_info_t info[], size_t ninfo) {
    if (module == nullptr || guest != nullptr)
        return REAL(PMIx_server_init)(module, info, ninfo);
    return guarded("cannot start", [&] {
        if (command_line_pins_ranks())
            setenv(pinned_variable, "1", 1);
        const LauncherModule launcher =
            install({allocate, query, finalized, spawn, module->job_control}, *module);
        guest = new Guest{launcher, allot::host::load_plugin(), chosen_authority()};
        const pmix_status_t status = REAL(PMIx_server_init)(module, info, ninfo);
        install(launcher, *module);
        return status;
    });
}

pmix_status_t PMIx_server_finalize() {
    if (guest != nullptr) {
        guest->spawned_ranks.shut_down();
        guest->authority->stop();
    }
    const pmix_status_t status = REAL(PMIx_server_finalize)();
    delete std::exchange(guest, nullptr);
    return status;
}

/// This comes before the ranks start, so none of them can be granted a core that it runs on.
pmix_status_t PMIx_server_register_nspace(const pmix_nspace_t nspace, int nlocalprocs,
                                          pmix_info_t info[], size_t ninfo, pmix_op_cbfunc_t cbfunc,
                                          void* cbdata) {
    const allot::Infos job = allot::infos_of(info, ninfo);
    if (guest != nullptr && nlocalprocs > 0 && !allot::find_info(job, PMIX_REGISTER_NODATA))
        guarded("the ranks' cores are not set aside", [&] {
            guest->launch_cores.set_aside(nspace, bindings_in(nspace, job));
            return PMIX_SUCCESS;
        });
    return REAL(PMIx_server_register_nspace)(nspace, nlocalprocs, info, ninfo, cbfunc, cbdata);
}

void PMIx_server_deregister_nspace(const pmix_nspace_t nspace, pmix_op_cbfunc_t cbfunc,
                                   void* cbdata) {
    report_gone(proc_named(nspace, PMIX_RANK_WILDCARD));
    if (guest != nullptr)
        guarded("cannot report that a job has ended", [&] {
            guest->launch_cores.forget(nspace);
            guest->spawner.remove_job(nspace);
            guest->spawned_ranks.job_ended(nspace);
            return PMIX_SUCCESS;
        });
    REAL(PMIx_server_deregister_nspace)(nspace, cbfunc, cbdata);
}

void PMIx_server_deregister_client(const pmix_proc_t* proc, pmix_op_cbfunc_t cbfunc, void* cbdata) {
    report_gone(*proc);
    REAL(PMIx_server_deregister_client)(proc, cbfunc, cbdata);
}

pmix_status_t PMIx_server_setup_fork(const pmix_proc_t* proc, char*** env) {
    const pmix_status_t status = REAL(PMIx_server_setup_fork)(proc, env);
    if (status != PMIX_SUCCESS)
        return status;
    return guarded("cannot prepare a rank's environment", [&] {
        allot::process::Words environment = allot::process::words_of(*env);
        prepare_rank(*proc, environment);
        replace_list(*env, environment);
        return PMIX_SUCCESS;
    });
}

#pragma GCC visibility pop
