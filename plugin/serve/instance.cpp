#include "plugin/serve/instance.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace allot::plugin {
namespace {

std::string nspace_of(const pmix_proc_t& proc) {
    return {proc.nspace, strnlen(proc.nspace, sizeof proc.nspace)};
}

std::optional<Store> open_store(const std::string& path) {
    if (path.empty())
        return std::nullopt;
    return std::optional<Store>(std::in_place, path);
}

} // namespace

Instance::Instance(InstanceOptions options, const allot_host_t& host)
    : options_(std::move(options)), own_uid_(geteuid()), store_(open_store(options_.state)),
      shared_(options_, host, store_ ? std::optional(store_->load()) : std::nullopt) {
    try {
        deadlines_.start();
        searches_.start();
        if (store_)
            saves_.emplace(shared_, *store_).start();
    } catch (...) {
        stop();
        throw;
    }
}

void Instance::stop() {
    std::call_once(joined_, [&] {
        Lock lock = shared_.lock();
        shared_.stop();
        lock.unlock();
        deadlines_.join();
        searches_.join();
        if (saves_)
            saves_->join();
    });
    Lock lock = shared_.lock();
    scheduler_.refuse_all_waiting(PMIX_ERR_UNREACH, "the server has stopped");
    if (saves_)
        saves_->save_what_is_left(lock);
    dispatcher_.post(shared_.leave(lock));
    dispatcher_.drain();
}

Requester Instance::requester(const pmix_proc_t& proc) const {
    Requester who{nspace_of(proc), proc.rank, own_uid_};
    if (const auto user = users_.find(who.nspace); user != users_.end())
        who.uid = user->second;
    return who;
}

void Instance::allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                        Infos attributes, QueuedReply reply) {
    Lock lock = shared_.enter();
    Requester who = requester(client);
    submit({outbox_.expect(std::make_shared<Call>(Call{std::move(reply)})), std::move(who)},
           directive, attributes);
    dispatcher_.deliver(shared_.leave(lock));
}

void Instance::submit(PendingRequest&& pending, pmix_alloc_directive_t directive,
                      Infos attributes) {
    const Ticket ticket = pending.ticket;
    try {
        try {
            const Ledger& ledger = scheduler_.ledger();
            pending.request = parse_request(
                directive, attributes,
                {pending.who.uid, scheduler_.now(), &ledger.cluster(), &ledger.blocks()});
        } catch (const Refusal& refusal) {
            pending.request.request_id = request_id_of(attributes);
            return scheduler_.reporter().refuse_unread(pending, refusal);
        }
        pending.request.immediate = pending.request.immediate || pending.dry_run;
        scheduler_.submit(std::move(pending));
    } catch (const std::exception& error) {
        outbox_.answer_bare(ticket, PMIX_ERROR);
        outbox_.log(Severity::error, fmt::format("a request failed: {}", error.what()));
    }
}

void Instance::query(const pmix_proc_t& client, std::span<const pmix_query_t> queries,
                     QueuedReply reply) {
    const std::string nspace = nspace_of(client);
    const auto call = std::make_shared<Call>(Call{std::move(reply)});
    Lock lock = shared_.enter();
    bool has_keys = false;
    for (const pmix_query_t& query : queries) {
        for (char** key = query.keys; key && *key; ++key) {
            has_keys = true;
            answer_key({scheduler_, *key, infos_of(query.qualifiers, query.nqual), nspace,
                        options_.host_keys},
                       call);
        }
    }
    outbox_.close_part(*call, has_keys ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM);
    dispatcher_.deliver(shared_.leave(lock));
}

void Instance::answer_key(const Question& question, const std::shared_ptr<Call>& call) {
    ++call->open_parts;
    if (question.key == ALLOT_QUERY_EXPLAIN) {
        // PMIx does not say who asks, so once others are let in it could be any of them.
        const Requester who{.uid = has_other_users_ ? unknown_user : own_uid_};
        return submit({.ticket = outbox_.expect(call), .who = who, .dry_run = true}, PMIX_ALLOC_NEW,
                      question.qualifiers);
    }
    try {
        call->reply.data.add(answer_query(question));
        outbox_.close_part(*call, PMIX_SUCCESS);
    } catch (const Refusal& refusal) {
        outbox_.close_part(*call, refusal.status());
    }
}

void Instance::identify(const std::string& nspace, uid_t uid) {
    const Lock lock = shared_.lock();
    users_[nspace] = uid;
    has_other_users_ = has_other_users_ || uid != own_uid_;
}

void Instance::gone(const pmix_proc_t& proc) {
    const std::string nspace = nspace_of(proc);
    const bool is_whole = proc.rank == PMIX_RANK_WILDCARD;
    Lock lock = shared_.enter();
    scheduler_.depart(nspace, is_whole ? std::nullopt : std::optional(proc.rank));
    if (is_whole)
        users_.erase(nspace);
    dispatcher_.post(shared_.leave(lock));
}

void Instance::reserve(const std::string& nspace, const char* node, std::string_view cpus) {
    const IdSet cpuset = IdSet::parse(cpus);
    Lock lock = shared_.enter();
    const LocationId host = host_named(scheduler_.ledger().cluster(), node != nullptr ? node : "");
    scheduler_.reserve(requester(proc_named(nspace, PMIX_RANK_WILDCARD)), host, cpuset);
    outbox_.log(Severity::info,
                fmt::format("CPUs {} of {} are reserved for {}", cpuset.text(),
                            scheduler_.ledger().cluster().location(host).name, quote(nspace)));
    dispatcher_.post(shared_.leave(lock));
}

void Instance::reload() {
    Configuration configuration = shared_.read_cluster();
    const std::size_t hosts = configuration.cluster->hosts().size();
    Lock lock = shared_.enter();
    if (shared_.growth().depends_on_cluster())
        throw InputError("a cluster that has a parent, or has lost nodes, cannot be reloaded");
    scheduler_.reload(std::move(configuration));
    outbox_.log(Severity::info, fmt::format("reloaded the cluster; nodes: {}", hosts));
    dispatcher_.post(shared_.leave(lock));
}

void Instance::with_growth(const std::function<void(Growth&)>& step) {
    Lock lock = shared_.enter();
    step(shared_.growth());
    dispatcher_.post(shared_.leave(lock));
}

void Instance::tick() {
    Lock lock = shared_.enter();
    shared_.growth().tick();
    dispatcher_.post(shared_.leave(lock));
}

} // namespace allot::plugin
