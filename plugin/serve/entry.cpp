// The C boundary: it checks pointers, stops exceptions, and holds no logic.

#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "plugin/query/queries.hpp"
#include "plugin/serve/instance.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

struct allot_instance : allot::plugin::Instance {
    using Instance::Instance;
};

namespace {

using namespace allot;
using namespace allot::plugin;

template <class Step>
pmix_status_t guarded(char* error, size_t error_size, Step step) noexcept {
    const auto failure = [&](pmix_status_t status, const char* message) {
        if (error)
            std::snprintf(error, error_size, "%s", message);
        return status;
    };
    try {
        step();
        return PMIX_SUCCESS;
    } catch (const Refusal& refusal) {
        return failure(refusal.status(), refusal.what());
    } catch (const InputError& bad_input) {
        return failure(PMIX_ERR_BAD_PARAM, bad_input.what());
    } catch (const std::bad_alloc&) {
        return failure(PMIX_ERR_NOMEM, "out of memory");
    } catch (const std::exception& fault) {
        return failure(PMIX_ERROR, fault.what());
    } catch (...) {
        return failure(PMIX_ERROR, "an unknown exception was thrown");
    }
}

template <class Step>
pmix_status_t guarded(Step step) noexcept {
    return guarded(nullptr, 0, step);
}

template <class Pointee>
Pointee* given(Pointee* pointer) {
    if (!pointer)
        throw InputError("an argument is NULL");
    return pointer;
}

/// A host built against an older header has a shorter struct, and one against a newer a longer.
template <class Struct>
Struct padded(const Struct* from_host) {
    Struct all{};
    if (from_host)
        std::memcpy(&all, from_host, std::min(from_host->size, sizeof all));
    return all;
}

allot_t* open(const allot_option_t options[], size_t noptions, const allot_host_t* host,
              char* error, size_t error_size) {
    allot_t* allot = nullptr;
    guarded(error, error_size, [&] {
        allot = new allot_t(read_options({options, options ? noptions : 0}), padded(host));
    });
    return allot;
}

void stop(allot_t* allot) {
    guarded([&] { given(allot)->stop(); });
}

void close(allot_t* allot) {
    stop(allot);
    delete allot;
}

pmix_status_t allocate(allot_t* allot, const pmix_proc_t* client, pmix_alloc_directive_t directive,
                       const pmix_info_t data[], size_t ndata, pmix_info_cbfunc_t cbfunc,
                       void* cbdata) {
    return guarded([&] {
        given(allot)->allocate(*given(client), directive, infos_of(data, ndata), {cbfunc, cbdata});
    });
}

pmix_status_t query(allot_t* allot, pmix_proc_t* client, pmix_query_t* queries, size_t nqueries,
                    pmix_info_cbfunc_t cbfunc, void* cbdata) {
    return guarded([&] {
        given(allot)->query(client ? *client : pmix_proc_t{}, {given(queries), nqueries},
                            {cbfunc, cbdata});
    });
}

int answers(const char* key) {
    return key && is_query_key(key);
}

pmix_status_t identify(allot_t* allot, const char* nspace, uid_t uid) {
    return guarded([&] { given(allot)->identify(given(nspace), uid); });
}

pmix_status_t gone(allot_t* allot, const pmix_proc_t* proc) {
    return guarded([&] { given(allot)->gone(*given(proc)); });
}

pmix_status_t reserve(allot_t* allot, const char* nspace, const char* node, const char* cpus,
                      char* error, size_t error_size) {
    return guarded(error, error_size,
                   [&] { given(allot)->reserve(given(nspace), node, given(cpus)); });
}

pmix_status_t reload(allot_t* allot, char* error, size_t error_size) {
    return guarded(error, error_size, [&] { given(allot)->reload(); });
}

pmix_status_t tick(allot_t* allot) {
    return guarded([&] { given(allot)->tick(); });
}

pmix_status_t set_parent(allot_t* allot, const allot_parent_t* parent, const char* offer,
                         char* error, size_t error_size) {
    return guarded(error, error_size, [&] {
        Cluster nodes = parse_cluster(given(offer), "the parent's offer");
        given(allot)->with_growth(
            [&](Growth& growth) { growth.set_parent(padded(given(parent)), std::move(nodes)); });
    });
}

pmix_status_t progress(allot_t* allot, uint64_t request, const char* text) {
    return guarded([&] {
        given(allot)->with_growth([&](Growth& growth) { growth.report(request, given(text)); });
    });
}

pmix_status_t join(allot_t* allot, uint64_t request, const char* nodes, double deadline,
                   char* error, size_t error_size) {
    return guarded(error, error_size, [&] {
        const Cluster joining = parse_cluster(given(nodes), "the parent's nodes");
        given(allot)->with_growth([&](Growth& growth) {
            growth.join(request, joining, deadline > 0 ? deadline : never);
        });
    });
}

pmix_status_t decline(allot_t* allot, uint64_t request, const char* reason) {
    return guarded([&] {
        given(allot)->with_growth([&](Growth& growth) { growth.decline(request, given(reason)); });
    });
}

pmix_status_t leave(allot_t* allot, const char* nodes, const char* reason) {
    return guarded([&] {
        given(allot)->with_growth(
            [&](Growth& growth) { growth.leave(given(nodes), given(reason)); });
    });
}

pmix_status_t set_limits(allot_t* allot, const allot_limits_t* limits) {
    return guarded([&] {
        given(allot)->with_growth(
            [&](Growth& growth) { growth.set_limits(ParentLimits::of(padded(given(limits)))); });
    });
}

pmix_status_t set_deadline(allot_t* allot, const char* nodes, double deadline) {
    return guarded([&] {
        given(allot)->with_growth([&](Growth& growth) {
            const Time end = deadline > 0 ? deadline : never;
            nodes ? growth.set_deadline(nodes, end) : growth.set_expiration(end);
        });
    });
}

} // namespace

extern "C" [[gnu::visibility("default")]] const allot_plugin_t allot_plugin{
    .abi = ALLOT_ABI,
    .size = sizeof(allot_plugin_t),
    .version = PACKAGE_VERSION,
    .open = open,
    .stop = stop,
    .close = close,
    .allocate = allocate,
    .query = query,
    .answers = answers,
    .identify = identify,
    .gone = gone,
    .reserve = reserve,
    .reload = reload,
    .tick = tick,
    .set_parent = set_parent,
    .progress = progress,
    .join = join,
    .decline = decline,
    .leave = leave,
    .set_limits = set_limits,
    .set_deadline = set_deadline,
};
