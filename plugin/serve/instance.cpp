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

std::string machine_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

} // namespace

Instance::Instance(Options options, const allot_host_t& host)
    : options_(std::move(options)), host_(host), own_uid_(geteuid()), dispatcher_(host),
      store_(options_.state.empty() ? nullptr : std::make_unique<Store>(options_.state)),
      outbox_(host, store_ != nullptr),
      scheduler_(load_configuration(), options_.settings, outbox_, now(),
                 store_ ? store_->load() : Snapshot{}, store_ != nullptr) {
    start_threads();
}

Configuration Instance::load_configuration() {
    Configuration configuration = read_configuration(options_.cluster);
    for (const std::string& warning : configuration.warnings)
        outbox_.log(Severity::warning, warning);
    return configuration;
}

Time Instance::now() const {
    if (host_.now)
        return host_.now(host_.context);
    return std::chrono::duration<Time>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Time Instance::next_deadline() const {
    return std::min(scheduler_.next_deadline(), growth_.next_deadline());
}

/// Every call first acts on the deadlines that have passed, so that it never sees a stale state.
Instance::Lock Instance::enter() {
    Lock lock(mutex_);
    if (is_stopped_)
        throw Refusal(PMIX_ERR_UNREACH, "the plugin has stopped");
    scheduler_.tick(now());
    return lock;
}

/// PMIx is never called with the lock held, since its own thread may be waiting for that.
Messages Instance::leave(Lock& lock) {
    wake_threads();
    Messages messages = outbox_.take_messages();
    lock.unlock();
    return messages;
}

Requester Instance::requester(const pmix_proc_t& proc) const {
    Requester who{nspace_of(proc), proc.rank, own_uid_};
    if (const auto user = users_.find(who.nspace); user != users_.end())
        who.uid = user->second;
    return who;
}

void Instance::allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                        Infos attributes, Reply reply) {
    Lock lock = enter();
    Requester who = requester(client);
    submit({outbox_.expect(std::make_shared<Call>(Call{std::move(reply)})), std::move(who)},
           directive, attributes);
    dispatcher_.deliver(leave(lock));
}

void Instance::submit(PendingRequest&& pending, pmix_alloc_directive_t directive,
                      Infos attributes) {
    const Ticket ticket = pending.ticket;
    try {
        try {
            if (directive == ALLOT_CHANGE_BLOCK) {
                blocks_.change(attributes, pending.who.uid);
                return outbox_.answer_bare(ticket, PMIX_SUCCESS);
            }
            pending.request = parse_request(
                directive, attributes,
                {pending.who.uid, scheduler_.now(), &scheduler_.ledger().cluster(), &blocks_});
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
                     Reply reply) {
    const std::string nspace = nspace_of(client);
    const auto call = std::make_shared<Call>(Call{std::move(reply)});
    Lock lock = enter();
    bool has_keys = false;
    for (const pmix_query_t& query : queries) {
        for (char** key = query.keys; key && *key; ++key) {
            has_keys = true;
            answer_key({scheduler_, *key, infos_of(query.qualifiers, query.nqual), nspace,
                        options_.host_keys, blocks_},
                       call);
        }
    }
    outbox_.close_part(*call, has_keys ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM);
    dispatcher_.deliver(leave(lock));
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
    const std::lock_guard lock(mutex_);
    users_[nspace] = uid;
    has_other_users_ = has_other_users_ || uid != own_uid_;
}

void Instance::gone(const pmix_proc_t& proc) {
    const std::string nspace = nspace_of(proc);
    const bool is_whole = proc.rank == PMIX_RANK_WILDCARD;
    Lock lock = enter();
    scheduler_.depart(nspace, is_whole ? std::nullopt : std::optional(proc.rank));
    if (is_whole)
        users_.erase(nspace);
    dispatcher_.post(leave(lock));
}

LocationId Instance::host_named(const char* node) const {
    const Cluster& cluster = scheduler_.ledger().cluster();
    if (!node && cluster.hosts().size() == 1)
        return cluster.hosts().front();
    const std::string name = node ? node : machine_name();
    if (const std::optional<LocationId> host = cluster.resolve_host(name))
        return *host;
    throw Refusal(PMIX_ERR_NOT_FOUND, "the cluster has no node " + quote(name));
}

void Instance::reserve(const std::string& nspace, const char* node, std::string_view cpus) {
    const IdSet cpuset = IdSet::parse(cpus);
    Lock lock = enter();
    const LocationId host = host_named(node);
    scheduler_.reserve(requester(proc_named(nspace, PMIX_RANK_WILDCARD)), host, cpuset);
    outbox_.log(Severity::info,
                fmt::format("CPUs {} of {} are reserved for {}", cpuset.text(),
                            scheduler_.ledger().cluster().location(host).name, quote(nspace)));
    dispatcher_.post(leave(lock));
}

void Instance::reload() {
    Configuration configuration = load_configuration();
    const std::size_t hosts = configuration.cluster->hosts().size();
    Lock lock = enter();
    if (growth_.depends_on_cluster())
        throw InputError("a cluster that has a parent, or has lost nodes, cannot be reloaded");
    scheduler_.reload(std::move(configuration));
    outbox_.log(Severity::info, fmt::format("reloaded the cluster; nodes: {}", hosts));
    dispatcher_.post(leave(lock));
}

void Instance::with_growth(const std::function<void(Growth&)>& step) {
    Lock lock = enter();
    step(growth_);
    dispatcher_.post(leave(lock));
}

void Instance::tick() {
    Lock lock = enter();
    growth_.tick();
    dispatcher_.post(leave(lock));
}

} // namespace allot::plugin
