#include "tools/dispatch/scheduler_link.hpp"

#include "attrs/replies.hpp"
#include "tools/attach/delegating.hpp"
#include "tools/attach/resuming_connection.hpp"
#include "tools/dispatch/reply_poster.hpp"
#include "tools/pmix/upcall.hpp"

#include <fmt/core.h>

namespace allot::dispatch {
namespace {

using pmix::Reply;

class PluginLink final : public SchedulerLink {
public:
    PluginLink(events::Loop& loop, attach::DelegatingPlugin& plugin, std::string key_file)
        : replies_(loop), plugin_(plugin), key_file_(std::move(key_file)) {
        plugin.divert_events([this](pmix_status_t event, const pmix_proc_t& target, Infos details) {
            const std::string nspace = target.nspace;
            if (nspace.starts_with(prefix))
                replies_.to([this, nspace](const Reply& news) { on_event(nspace, news); })(event,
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
        hand_over([&plugin = plugin_, nspace, directive, request = std::move(request),
                   done = replies_.to(std::move(then))] {
            const auto upcall = [&](auto... reply) {
                return plugin.Plugin::allocate(proc_named(nspace, 0), directive, request, reply...);
            };
            pmix::call_upcall(upcall, done);
        });
    }

    void query(const std::string& key, InfoArray qualifiers, Then then) override {
        hand_over([&plugin = plugin_, key = key, qualifiers = std::move(qualifiers),
                   done = replies_.to(std::move(then))]() mutable {
            std::array<char*, 2> keys{key.data(), nullptr};
            pmix_query_t query{keys.data(), qualifiers.data(), qualifiers.size()};
            pmix_proc_t self = proc_named(prefix, 0);
            pmix::call_upcall(
                [&](auto... reply) {
                    return plugin.query(&self, {&query, 1}, reply...);
                },
                done);
        });
    }

    void depart(const std::string& nspace) override {
        hand_over([&plugin = plugin_, nspace] {
            plugin.Plugin::gone(proc_named(nspace, PMIX_RANK_WILDCARD));
        });
    }

    std::string key_file() const override { return key_file_; }

private:
    static constexpr std::string_view prefix = "tasks-";

    /// Only PMIx's progress thread may call the plugin's upcalls.
    void hand_over(std::function<void()> work) {
        if (queue_->add(std::move(work)))
            on_progress_thread([queue = queue_] { queue->run_all(); });
    }

    const ReplyPoster replies_;
    attach::DelegatingPlugin& plugin_;
    const std::string key_file_;
    const std::shared_ptr<events::WorkQueue> queue_ = std::make_shared<events::WorkQueue>();
};

class ServerLink final : public SchedulerLink {
public:
    ServerLink(events::Loop& loop, const std::string& server)
        : replies_(loop),
          server_(attach::ResumingConnection::open(server, replies_.to([this](const Reply& news) {
              if (on_event)
                  on_event(server_.nspace(), news);
          }))) {}

    std::string namespace_for(std::uint64_t /*submitter*/) const override {
        return server_.nspace();
    }

    void allocate(const std::string& /*nspace*/, pmix_alloc_directive_t directive,
                  InfoArray request, Then then) override {
        server_.allocate(directive, std::move(request), replies_.to(std::move(then)));
    }

    void query(const std::string& key, InfoArray qualifiers, Then then) override {
        server_.query(key, std::move(qualifiers), replies_.to(std::move(then)));
    }

    /// The server learns it when this process ends.
    void depart(const std::string& /*nspace*/) override {}
    std::string key_file() const override { return ""; }

private:
    const ReplyPoster replies_;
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
