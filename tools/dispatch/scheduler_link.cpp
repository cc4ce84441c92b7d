#include "tools/dispatch/scheduler_link.hpp"

#include "attrs/replies.hpp"
#include "tools/attach/delegating.hpp"
#include "tools/attach/resuming_connection.hpp"

#include <fmt/core.h>

namespace allot::dispatch {
namespace {

using pmix::Reply;

/// Carries PMIx's callbacks over to the loop's thread, for as long as the link lasts.
class LinkOnLoop : public SchedulerLink {
protected:
    explicit LinkOnLoop(events::Loop& loop) : loop_(loop) {}

    pmix::Connection::Callback on_loop(Then then) const {
        if (!then)
            return [](pmix_status_t /*status*/, Infos /*infos*/) {};
        return [&loop = loop_, link = std::weak_ptr{lifetime_},
                then = std::move(then)](pmix_status_t status, Infos infos) {
            loop.post([link, then, reply = Reply{status, pmix::copy_of(infos)}] {
                if (!link.expired())
                    then(reply);
            });
        };
    }

private:
    events::Loop& loop_;
    const std::shared_ptr<int> lifetime_ = std::make_shared<int>();
};

/// Work for PMIx's progress thread, which is the only one that may call the plugin's upcalls.
/// What comes while that thread is busy crosses over in one go.
class ProgressQueue : public std::enable_shared_from_this<ProgressQueue> {
public:
    void add(std::function<void()> work) {
        std::unique_lock lock{mutex_};
        waiting_.push_back(std::move(work));
        const bool is_first = waiting_.size() == 1;
        lock.unlock();
        if (is_first)
            on_progress_thread([self = shared_from_this()] { self->run(); });
    }

private:
    void run() {
        std::unique_lock lock{mutex_};
        const auto due = std::exchange(waiting_, {});
        lock.unlock();
        for (const auto& work : due)
            work();
    }

    std::mutex mutex_;
    std::vector<std::function<void()>> waiting_;
};

/// Calls an upcall of the plugin, whose last two arguments are a C callback and its data.
template <class Upcall>
void call_with(const pmix::Connection::Callback& done, Upcall upcall) {
    const auto answered = [](pmix_status_t status, pmix_info_t* infos, std::size_t size, void* data,
                             pmix_release_cbfunc_t release, void* release_data) noexcept {
        const std::unique_ptr<pmix::Connection::Callback> callback{
            static_cast<pmix::Connection::Callback*>(data)};
        (*callback)(status, infos_of(infos, size));
        if (release != nullptr)
            release(release_data);
    };
    auto* kept = new pmix::Connection::Callback{done};
    if (const pmix_status_t status = upcall(answered, kept); status != PMIX_SUCCESS)
        answered(status, nullptr, 0, kept, nullptr, nullptr);
}

class PluginLink final : public LinkOnLoop {
public:
    PluginLink(events::Loop& loop, attach::DelegatingPlugin& plugin, std::string key_file)
        : LinkOnLoop(loop), plugin_(plugin), key_file_(std::move(key_file)) {
        plugin.divert_events([this](pmix_status_t event, const pmix_proc_t& target, Infos details) {
            const std::string nspace = target.nspace;
            if (nspace.starts_with(prefix))
                on_loop([this, nspace](const Reply& news) { on_event(nspace, news); })(event,
                                                                                       details);
            return nspace.starts_with(prefix);
        });
    }
    PluginLink(const PluginLink&) = delete;
    PluginLink& operator=(const PluginLink&) = delete;
    ~PluginLink() override { plugin_.divert_events({}); }

    std::string namespace_for(std::uint64_t submitter) const override {
        return fmt::format("{}{}", prefix, submitter);
    }

    void allocate(const std::string& nspace, pmix_alloc_directive_t directive, InfoArray request,
                  Then then) override {
        queue_->add([&plugin = plugin_, nspace, directive, request = std::move(request),
                     done = on_loop(std::move(then))] {
            call_with(done, [&](pmix_info_cbfunc_t reply, void* data) {
                return plugin.Plugin::allocate(proc_named(nspace, 0), directive, request, reply,
                                               data);
            });
        });
    }

    void query(const std::string& key, InfoArray qualifiers, Then then) override {
        queue_->add([&plugin = plugin_, key = key, qualifiers = std::move(qualifiers),
                     done = on_loop(std::move(then))]() mutable {
            std::array<char*, 2> keys{key.data(), nullptr};
            pmix_query_t query{keys.data(), qualifiers.data(), qualifiers.size()};
            pmix_proc_t self = proc_named(prefix, 0);
            call_with(done, [&](pmix_info_cbfunc_t reply, void* data) {
                return plugin.query(&self, {&query, 1}, reply, data);
            });
        });
    }

    void depart(const std::string& nspace) override {
        queue_->add([&plugin = plugin_, nspace] {
            plugin.Plugin::gone(proc_named(nspace, PMIX_RANK_WILDCARD));
        });
    }

    std::string key_file() const override { return key_file_; }

private:
    static constexpr std::string_view prefix = "tasks-";

    attach::DelegatingPlugin& plugin_;
    const std::string key_file_;
    const std::shared_ptr<ProgressQueue> queue_ = std::make_shared<ProgressQueue>();
};

class ServerLink final : public LinkOnLoop {
public:
    ServerLink(events::Loop& loop, const std::string& server)
        : LinkOnLoop(loop),
          server_(attach::ResumingConnection::open(server, on_loop([this](const Reply& news) {
                                                       if (on_event)
                                                           on_event(server_.nspace(), news);
                                                   }))) {}

    std::string namespace_for(std::uint64_t /*submitter*/) const override {
        return server_.nspace();
    }

    void allocate(const std::string& /*nspace*/, pmix_alloc_directive_t directive,
                  InfoArray request, Then then) override {
        server_.allocate(directive, std::move(request), on_loop(std::move(then)));
    }

    void query(const std::string& key, InfoArray qualifiers, Then then) override {
        server_.query(key, std::move(qualifiers), on_loop(std::move(then)));
    }

    /// The server learns it when this process ends.
    void depart(const std::string& /*nspace*/) override {}
    std::string key_file() const override { return ""; }

private:
    attach::ResumingConnection& server_;
};

} // namespace

std::unique_ptr<SchedulerLink> link_to_plugin(events::Loop& loop, attach::DelegatingPlugin& plugin,
                                              std::string key_file) {
    return std::make_unique<PluginLink>(loop, plugin, std::move(key_file));
}

std::unique_ptr<SchedulerLink> link_to_server(events::Loop& loop, const std::string& server) {
    return std::make_unique<ServerLink>(loop, server);
}

} // namespace allot::dispatch
