// allot-client-calls.so: what shim.c runs in place of a rank's PMIx calls. The rank talks to allot
// as a launcher's daemon would, through a relay that it starts when it first needs one. Tools,
// which never call PMIx_Init, are left alone.

#include "matcher/text/idset.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/binding.hpp"
#include "tools/host/plugin.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/preload/environment.hpp"
#include "tools/preload/guarded.hpp"
#include "tools/preload/queries.hpp"

#include <dlfcn.h>
#include <pmix.h>

#include <algorithm>
#include <atomic>
#include <future>

/// libpmix's own function of that name.
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace allot::preload {
namespace {

struct Client {
    pmix_proc_t self;
    const allot_plugin_t& plugin; ///< to tell which keys are allot's
    std::unique_ptr<Authority> authority;
};

/// Not a value, since a program may call exit while threads run.
std::atomic<Client*> client = nullptr;
/// PMIx_Init may be called many times, by MPI and by the program, and is undone as often.
std::atomic<int> initializations = 0;

/// An event for the rank would else go by way of slurmstepd, which does not pass it on.
void raise_here(pmix_status_t event, const pmix_proc_t& /*target*/, InfoArray details) {
    auto* lent = new InfoArray(std::move(details));
    const auto release = [](pmix_status_t /*status*/, void* data) {
        delete static_cast<InfoArray*>(data);
    };
    if (PMIx_Notify_event(event, nullptr, PMIX_RANGE_PROC_LOCAL, lent->data(), lent->size(),
                          release, lent) != PMIX_SUCCESS)
        delete lent;
}

pmix_status_t begin(const pmix_proc_t& self, const std::string& relay) {
    const std::vector<std::string_view> words = split(relay, '\n');
    client = new Client{self, host::load_plugin(),
                        relayed_authority({words.begin(), words.end()}, raise_here)};
    if (batch::slurm::is_first_on_its_node())
        client.load()->authority->started(proc_named(self.nspace, PMIX_RANK_WILDCARD),
                                          batch::slurm::cpus_of_local_tasks().text());
    return PMIX_SUCCESS;
}

pmix_status_t ask_launcher(pmix_proc_t* /*client*/, pmix_query_t* queries, std::size_t size,
                           pmix_info_cbfunc_t cbfunc, void* cbdata) {
    return REAL(PMIx_Query_info_nb)(queries, size, cbfunc, cbdata);
}

/// Waits for the answer to a call, and copies it into memory that the program frees with PMIx.
template <class Call>
pmix_status_t wait_for(pmix_info_t** results, std::size_t* size, Call call) {
    struct Answer {
        pmix_info_t** results;
        std::size_t* size;
        std::promise<pmix_status_t> status;
    } answer{results, size};
    const auto take = [](pmix_status_t status, pmix_info_t* info, std::size_t ninfo, void* data,
                         pmix_release_cbfunc_t release, void* release_data) {
        Answer& to = *static_cast<Answer*>(data);
        if (ninfo > 0 && to.results != nullptr && to.size != nullptr) {
            *to.results = static_cast<pmix_info_t*>(std::calloc(ninfo, sizeof *info));
            for (; *to.results != nullptr && *to.size < ninfo; ++*to.size)
                PMIx_Info_xfer(*to.results + *to.size, info + *to.size);
        }
        if (release != nullptr)
            release(release_data);
        std::promise<pmix_status_t>(std::move(to.status)).set_value(status);
    };
    if (results != nullptr && size != nullptr) {
        *results = nullptr;
        *size = 0;
    }
    std::future<pmix_status_t> answered = answer.status.get_future();
    const pmix_status_t sent = call(take, &answer);
    return sent == PMIX_SUCCESS ? answered.get() : sent;
}

} // namespace
} // namespace allot::preload

using namespace allot::preload;

#pragma GCC visibility push(default)

pmix_status_t PMIx_Init(pmix_proc_t* proc, pmix_info_t info[], size_t ninfo) {
    pmix_proc_t self{};
    const pmix_status_t status = REAL(PMIx_Init)(&self, info, ninfo);
    if (proc != nullptr)
        *proc = self;
    const char* relay = std::getenv(relay_variable);
    if (status == PMIX_SUCCESS && relay != nullptr && initializations++ == 0)
        guarded("the ranks' cores are not set aside", [&] { return begin(self, relay); });
    return status;
}

pmix_status_t PMIx_Finalize(const pmix_info_t info[], size_t ninfo) {
    if (initializations > 0 && --initializations == 0)
        if (const std::unique_ptr<Client> ending{client.exchange(nullptr)})
            ending->authority->stop();
    return REAL(PMIx_Finalize)(info, ninfo);
}

pmix_status_t PMIx_Allocation_request_nb(pmix_alloc_directive_t directive, pmix_info_t* info,
                                         size_t ninfo, pmix_info_cbfunc_t cbfunc, void* cbdata) {
    Client* ours = client;
    if (ours == nullptr)
        return REAL(PMIx_Allocation_request_nb)(directive, info, ninfo, cbfunc, cbdata);
    const pmix_info_cbfunc_t ignore = [](pmix_status_t, pmix_info_t*, size_t, void*,
                                         pmix_release_cbfunc_t release, void* data) {
        if (release != nullptr)
            release(data);
    };
    return guarded("cannot pass on a request", [&] {
        return ours->authority->allocate(ours->self, directive, allot::infos_of(info, ninfo),
                                         cbfunc != nullptr ? cbfunc : ignore, cbdata);
    });
}

pmix_status_t PMIx_Query_info_nb(pmix_query_t queries[], size_t nqueries, pmix_info_cbfunc_t cbfunc,
                                 void* cbdata) {
    Client* ours = client;
    if (ours == nullptr || queries == nullptr || cbfunc == nullptr)
        return REAL(PMIx_Query_info_nb)(queries, nqueries, cbfunc, cbdata);
    const QueryRouter router{ours->plugin, *ours->authority, ask_launcher};
    return guarded("cannot pass on a query", [&] {
        return router.route(&ours->self, {queries, nqueries}, cbfunc, cbdata);
    });
}

pmix_status_t PMIx_Allocation_request(pmix_alloc_directive_t directive, pmix_info_t* info,
                                      size_t ninfo, pmix_info_t** results, size_t* nresults) {
    return wait_for(results, nresults, [&](pmix_info_cbfunc_t take, void* answer) {
        return PMIx_Allocation_request_nb(directive, info, ninfo, take, answer);
    });
}

pmix_status_t PMIx_Query_info(pmix_query_t queries[], size_t nqueries, pmix_info_t** results,
                              size_t* nresults) {
    if (client == nullptr)
        return REAL(PMIx_Query_info)(queries, nqueries, results, nresults);
    return wait_for(results, nresults, [&](pmix_info_cbfunc_t take, void* answer) {
        return PMIx_Query_info_nb(queries, nqueries, take, answer);
    });
}

#pragma GCC visibility pop
