// allot-guest.so: what shim.c runs in place of the PMIx server calls of a launcher.

#include "matcher/text/words.hpp"
#include "tools/host/plugin.hpp"
#include "tools/host/process.hpp"
#include "tools/preload/binding.hpp"
#include "tools/preload/environment.hpp"
#include "tools/preload/queries.hpp"

#include <cstdio>
#include <dlfcn.h>
#include <utility>

/// libpmix's own function of that name.
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace allot::preload {
namespace {

struct Guest {
    const allot_plugin_t& plugin; ///< even where an allotd answers, to tell which keys are allot's
    std::unique_ptr<Authority> authority;
    pmix_server_query_fn_t launcher_query = nullptr;
    pmix_server_client_finalized_fn_t launcher_finalized = nullptr;
};

/// PMIx's upcalls carry no context. Not a value, since launchers call exit while threads run.
Guest* guest = nullptr;

/// No exception may reach the launcher.
template <class Step>
pmix_status_t guarded(const char* failure, Step step) noexcept {
    try {
        return step();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "allot: %s: %s\n", failure, error.what());
        return PMIX_ERROR;
    }
}

std::unique_ptr<Authority> chosen_authority() {
    if (const char* relay = std::getenv(relay_variable)) {
        const std::vector<std::string_view> words = split(relay, '\n');
        return relayed_authority({words.begin(), words.end()});
    }
    return embedded_authority(host::variable(cluster_variable),
                              std::getenv(verbose_variable) != nullptr);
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
    const QueryRouter router{guest->plugin, *guest->authority, guest->launcher_query};
    return guarded("cannot pass on a query", [&] {
        return router.route(client, {queries, size}, cbfunc, cbdata);
    });
}

pmix_status_t finalized(const pmix_proc_t* client, void* object, pmix_op_cbfunc_t cbfunc,
                        void* cbdata) {
    report_gone(*client);
    return guest->launcher_finalized != nullptr
               ? guest->launcher_finalized(client, object, cbfunc, cbdata)
               : PMIX_OPERATION_SUCCEEDED;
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
        guest = new Guest{allot::host::load_plugin(), chosen_authority()};
        guest->launcher_query = std::exchange(module->query, query);
        guest->launcher_finalized = std::exchange(module->client_finalized, finalized);
        const pmix_server_alloc_fn_t launcher_allocate = std::exchange(module->allocate, allocate);
        const pmix_status_t status = REAL(PMIx_server_init)(module, info, ninfo);
        module->query = guest->launcher_query;
        module->client_finalized = guest->launcher_finalized;
        module->allocate = launcher_allocate;
        return status;
    });
}

pmix_status_t PMIx_server_finalize() {
    if (guest != nullptr)
        guest->authority->stop();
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
            guest->authority->started(proc_named(nspace, PMIX_RANK_WILDCARD),
                                      bound_cpus(nspace, job));
            return PMIX_SUCCESS;
        });
    return REAL(PMIx_server_register_nspace)(nspace, nlocalprocs, info, ninfo, cbfunc, cbdata);
}

void PMIx_server_deregister_nspace(const pmix_nspace_t nspace, pmix_op_cbfunc_t cbfunc,
                                   void* cbdata) {
    report_gone(proc_named(nspace, PMIX_RANK_WILDCARD));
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
        remove_from(*env);
        return PMIX_SUCCESS;
    });
}

#pragma GCC visibility pop
