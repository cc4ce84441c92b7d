#pragma once

#include "plugin/growth/growth.hpp"
#include "plugin/query/queries.hpp"
#include "plugin/schedule/options.hpp"
#include "plugin/serve/outbox.hpp"
#include "plugin/store/store.hpp"

#include <functional>
#include <thread>

namespace allot::plugin {

/// The scheduler behind one lock, with its clock, its state file and three threads for what would
/// keep a caller waiting: deadlines and long queues, hard searches, and the disk.
/// allot.h says what each public function does.
class Instance {
public:
    Instance(Options options, const allot_host_t& host);
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;
    ~Instance() = default;

    /// Must be called before the instance goes.
    void stop();
    /// If these two throw, they will not reply.
    void allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive, Infos attributes,
                  Reply reply);
    void query(const pmix_proc_t& client, std::span<const pmix_query_t> queries, Reply reply);
    void identify(const std::string& nspace, uid_t uid);
    void gone(const pmix_proc_t& proc);
    void reserve(const std::string& nspace, const char* node, std::string_view cpus);
    void reload();
    void tick();
    /// Runs `step` under the lock, for the calls that concern a parent.
    void with_growth(const std::function<void(Growth&)>& step);

private:
    using Lock = std::unique_lock<std::mutex>;

    // instance.cpp: what hosts call.
    Lock enter();
    Messages leave(Lock& lock);
    void submit(PendingRequest&& pending, pmix_alloc_directive_t directive, Infos attributes);
    void answer_key(const Question& question, const std::shared_ptr<Call>& call);
    Requester requester(const pmix_proc_t& proc) const;
    LocationId host_named(const char* node) const;
    Configuration load_configuration();
    Time now() const;
    Time next_deadline() const;

    // background.cpp: the threads.
    void start_threads();
    void wake_threads();
    void run(void (Instance::*turn)(Lock&));
    void keep_time(Lock& lock);
    void search(Lock& lock);
    void save(Lock& lock);
    bool has_unsaved() const;
    void commit(Lock& lock);
    void fail_unsaved(std::vector<UnsavedReply> unsaved, const std::string& cause);

    const Options options_;
    const allot_host_t host_;
    const uid_t own_uid_;
    const ReplyDispatcher dispatcher_;
    /// Used without the lock, by the one thread that saves.
    std::unique_ptr<Store> store_;

    std::mutex mutex_;
    Outbox outbox_;
    Scheduler scheduler_;
    Growth growth_{scheduler_, outbox_};
    ResourceBlocks blocks_;
    std::unordered_map<std::string, uid_t> users_;
    bool has_other_users_ = false;
    bool is_stopped_ = false;

    std::condition_variable time_signal_, search_signal_, save_signal_;
    Time asleep_until_ = -never;
    bool last_save_failed_ = false;
    std::vector<std::thread> threads_;
    std::once_flag joined_;
};

} // namespace allot::plugin
