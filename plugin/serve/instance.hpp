#pragma once

#include "plugin/query/queries.hpp"
#include "plugin/serve/deadline_thread.hpp"
#include "plugin/serve/save_thread.hpp"
#include "plugin/serve/search_thread.hpp"

namespace allot::plugin {

/// Carries out the calls of one host. allot.h says what each public function does.
class Instance {
public:
    Instance(InstanceOptions options, const allot_host_t& host);
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;
    ~Instance() = default;

    /// Must be called before the instance goes.
    void stop();
    /// If these two throw, they will not reply.
    void allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive, Infos attributes,
                  QueuedReply reply);
    void query(const pmix_proc_t& client, std::span<const pmix_query_t> queries, QueuedReply reply);
    void identify(const std::string& nspace, uid_t uid);
    void gone(const pmix_proc_t& proc);
    void reserve(const std::string& nspace, const char* node, std::string_view cpus);
    void reload();
    void tick();
    /// Runs `step` under the lock, for the calls that concern a parent.
    void with_growth(const std::function<void(Growth&)>& step);

private:
    void submit(PendingRequest&& pending, pmix_alloc_directive_t directive, Infos attributes);
    void answer_key(const Question& question, const std::shared_ptr<Call>& call);
    Requester requester(const pmix_proc_t& proc) const;

    const InstanceOptions options_;
    const uid_t own_uid_;
    std::optional<Store> store_;
    SharedScheduler shared_;
    const ReplyDispatcher& dispatcher_ = shared_.dispatcher();

    // These need the lock.
    Scheduler& scheduler_ = shared_.scheduler();
    Outbox& outbox_ = shared_.outbox();
    std::unordered_map<std::string, uid_t> users_;
    bool has_other_users_ = false;

    DeadlineThread deadlines_{shared_};
    SearchThread searches_{shared_};
    std::optional<SaveThread> saves_;
    std::once_flag joined_;
};

} // namespace allot::plugin
