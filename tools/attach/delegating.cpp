#include "tools/attach/delegating.hpp"

#include "attrs/refusal.hpp"
#include "attrs/replies.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/pmix/upcall.hpp"
#include "tools/relay/delegation.hpp"

#include <fmt/core.h>

#include <optional>

namespace allot::attach {
namespace {

/// The way back to each rank, for its events. Like the PMIx server, there is one in a process.
class Routes {
public:
    struct Route {
        pmix_proc_t launcher;
        pmix_proc_t requestor;
        Dvm* dvm; ///< null unless the launcher is the attached PRRTE
    };

    void add(const pmix_proc_t& rank, const Route& route) {
        const std::scoped_lock lock{mutex_};
        routes_.insert_or_assign({rank.nspace, rank.rank}, route);
    }

    void remove(const pmix_proc_t& rank) {
        const std::scoped_lock lock{mutex_};
        routes_.erase({rank.nspace, rank.rank});
    }

    std::optional<Route> find(const pmix_proc_t& rank) {
        const std::scoped_lock lock{mutex_};
        const auto found = routes_.find({rank.nspace, rank.rank});
        return found == routes_.end() ? std::nullopt : std::optional{found->second};
    }

    void set_diversion(DelegatingPlugin::Diversion diversion) {
        const std::scoped_lock lock{mutex_};
        diversion_ = std::move(diversion);
    }

    bool divert(pmix_status_t event, const pmix_proc_t& target, Infos details) {
        const std::scoped_lock lock{mutex_};
        return diversion_ && diversion_(event, target, details);
    }

private:
    std::mutex mutex_;
    DelegatingPlugin::Diversion diversion_;
    std::map<std::pair<std::string, pmix_rank_t>, Route> routes_;
} routes;

allot_host_t with_routed_events(allot_host_t callbacks) {
    callbacks.notify = [](void* /*context*/, pmix_status_t event, const pmix_proc_t* target,
                          const pmix_info_t* info, std::size_t ninfo) noexcept {
        if (routes.divert(event, *target, infos_of(info, ninfo)))
            return;
        InfoArray details = pmix::copy_of(infos_of(info, ninfo));
        const std::optional<Routes::Route> route = routes.find(*target);
        if (route && route->dvm != nullptr)
            return route->dvm->follow_event(event, route->requestor, {.infos = std::move(details)});
        if (route)
            details.add(relay::key_requestor, route->requestor);
        notify(event, route ? route->launcher : *target, std::move(details));
    };
    return callbacks;
}

std::string text_of(Infos request, const char* key) {
    const pmix_info_t* info = find_info(request, key);
    if (info == nullptr)
        throw InputError(fmt::format("{} is missing", key));
    return std::string{read_text(*info)};
}

} // namespace

DelegatingPlugin::DelegatingPlugin(const host::PluginOptions& options, allot_host_t callbacks)
    : Plugin(options, with_routed_events(callbacks)), callbacks_(callbacks),
      dvm_(std::bind_front(&DelegatingPlugin::send, this),
           std::bind_front(&DelegatingPlugin::warn, this)) {}

pmix_status_t DelegatingPlugin::allocate(const pmix_proc_t& client,
                                         pmix_alloc_directive_t directive, Infos request,
                                         pmix_info_cbfunc_t reply, void* reply_data) try {
    Infos before_requestor = request;
    const pmix_proc_t* requestor = relay::take_requestor(before_requestor);
    if (requestor == nullptr)
        return serve_own(client, directive, request, reply, reply_data);
    std::vector<pmix_info_t> others(request.begin(), request.end());
    std::erase_if(others,
                  [](const pmix_info_t& info) { return key_of(info) == relay::key_requestor; });
    return serve(client, *requestor, directive, others, reply, reply_data);
} catch (const std::exception& error) {
    warn(fmt::format("refused a launcher's request: {}", error.what()));
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr ? refusal->status() : PMIX_ERR_BAD_PARAM;
}

pmix_status_t DelegatingPlugin::serve(const pmix_proc_t& client, const pmix_proc_t& requestor,
                                      pmix_alloc_directive_t directive, Infos request,
                                      pmix_info_cbfunc_t reply, void* reply_data) {
    const std::scoped_lock lock{mutex_};
    // The one peer that is never identified is the DVM.
    Peer& peer = peers_.try_emplace(client.nspace, Peer{geteuid(), true}).first->second;
    const pmix_proc_t rank =
        proc_named(relay::delegated_name(peer.uid, requestor.nspace), requestor.rank);
    const std::string job = rank.nspace;

    if (directive == relay::job_started) {
        join(peer, job);
        if (const std::string cpus = text_of(request, PMIX_CPUSET); !cpus.empty())
            reserve(job.c_str(), text_of(request, PMIX_HOSTNAME).c_str(), cpus.c_str());
    } else if (directive == relay::proc_gone && rank.rank == PMIX_RANK_WILDCARD) {
        leave(peer, job);
    } else if (directive == relay::proc_gone) {
        forget(rank);
    } else {
        join(peer, job);
        peer.jobs[job].insert(rank.rank);
        routes.add(rank, {client, requestor, peer.is_dvm ? &dvm_ : nullptr});
        if (!peer.is_dvm)
            return Plugin::allocate(rank, directive, request, reply, reply_data);
        dvm_.allocate({rank, requestor, directive, {.infos = pmix::copy_of(request)}},
                      [=](pmix::Reply answer) {
                          reply_here(reply, reply_data, answer.status, std::move(answer.infos));
                      });
        return PMIX_SUCCESS;
    }
    reply(PMIX_SUCCESS, nullptr, 0, reply_data, nullptr, nullptr);
    return PMIX_SUCCESS;
}

/// Clients of PMIx 7 wait for PMIX_DVM_IS_READY after a change. With no launcher in between, there
/// is nothing to wait for.
pmix_status_t DelegatingPlugin::serve_own(const pmix_proc_t& client,
                                          pmix_alloc_directive_t directive, Infos request,
                                          pmix_info_cbfunc_t reply, void* reply_data) {
    if (!has_elastic_dvm() || directive > PMIX_ALLOC_RELEASE)
        return Plugin::allocate(client, directive, request, reply, reply_data);
    const pmix::Reply asked{.infos = pmix::copy_of(request)};
    send(client, directive, request, [=, this](const pmix::Reply& answer) {
        reply_here(reply, reply_data, answer.status, answer.infos);
        if (!answer.ok() || (directive != PMIX_ALLOC_RELEASE && !answer.find(PMIX_ALLOC_NODE_LIST)))
            return;
        if (directive == PMIX_ALLOC_RELEASE)
            dvm_.follow_release(asked, answer);
        InfoArray details{{PMIX_EVENT_NON_DEFAULT, true}};
        if (answer.find(PMIX_ALLOC_REQ_ID))
            details.add(PMIX_ALLOC_REQ_ID, answer.text(PMIX_ALLOC_REQ_ID));
        notify(dvm_is_ready, client, std::move(details));
    });
    return PMIX_SUCCESS;
}

void DelegatingPlugin::send(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                            Infos request, Dvm::Then then) {
    pmix::call_upcall(
        [&](pmix_info_cbfunc_t reply, void* data) {
            return Plugin::allocate(client, directive, request, reply, data);
        },
        [this, then = std::move(then)](pmix_status_t status, Infos answer) {
            try {
                then({status, pmix::copy_of(answer)});
            } catch (const std::exception& error) {
                warn(fmt::format("cannot pass on an answer: {}", error.what()));
            }
        });
}

void DelegatingPlugin::warn(const std::string& line) const {
    callbacks_.log(callbacks_.context, ALLOT_LOG_WARNING, without_controls(line).c_str());
}

void DelegatingPlugin::divert_events(Diversion diversion) {
    routes.set_diversion(std::move(diversion));
}

void DelegatingPlugin::stop() {
    dvm_.stop();
    Plugin::stop();
}

void DelegatingPlugin::identify(const char* nspace, uid_t uid) {
    Plugin::identify(nspace, uid);
    const std::scoped_lock lock{mutex_};
    peers_[nspace].uid = uid;
}

void DelegatingPlugin::gone(const pmix_proc_t& proc) {
    Plugin::gone(proc);
    if (proc.rank != PMIX_RANK_WILDCARD)
        return;
    const std::scoped_lock lock{mutex_};
    if (const auto peer = peers_.extract(proc.nspace))
        while (!peer.mapped().jobs.empty())
            leave(peer.mapped(), std::string{peer.mapped().jobs.begin()->first});
}

void DelegatingPlugin::join(Peer& peer, const std::string& job) {
    if (peer.jobs.try_emplace(job).second && launchers_of_job_[job]++ == 0)
        Plugin::identify(job.c_str(), peer.uid);
}

void DelegatingPlugin::leave(Peer& peer, const std::string& job) {
    const auto ranks = peer.jobs.extract(job);
    if (!ranks)
        return;
    for (const pmix_rank_t rank : ranks.mapped())
        forget(proc_named(job, rank));
    if (--launchers_of_job_[job] == 0) {
        launchers_of_job_.erase(job);
        Plugin::gone(proc_named(job, PMIX_RANK_WILDCARD));
    }
}

void DelegatingPlugin::forget(const pmix_proc_t& rank) {
    routes.remove(rank);
    Plugin::gone(rank);
}

} // namespace allot::attach
