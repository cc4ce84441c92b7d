#pragma once

#include "attrs/info.hpp"
#include "tools/attach/dvm.hpp"
#include "tools/host/plugin.hpp"

#include <mutex>
#include <set>

namespace allot::attach {

/// The plugin, for a server whose peers may speak for ranks elsewhere: see delegation.hpp.
///
/// To the plugin such a rank's job is "UID/NAMESPACE". So a job is one owner on all of its hosts,
/// and no peer can speak for another user's job. It ends when the last of its launchers says so, or
/// is lost.
class DelegatingPlugin final : public host::Plugin {
public:
    DelegatingPlugin(const host::PluginOptions& options, allot_host_t callbacks);

    pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                           Infos request, pmix_info_cbfunc_t reply, void* reply_data) override;
    void identify(const char* nspace, uid_t uid) override;
    void gone(const pmix_proc_t& proc) override;
    void stop() override;

    /// Takes the events of requesters inside this process, and says whether one was for those.
    using Diversion =
        std::function<bool(pmix_status_t event, const pmix_proc_t& target, Infos details)>;
    /// When it returns, the former one is no longer running.
    void divert_events(Diversion diversion);

private:
    struct Peer {
        uid_t uid = 0;
        bool is_dvm = false; ///< the PRRTE to which allotd attached itself
        /// The jobs that it speaks for, each with the ranks that have asked through it.
        std::map<std::string, std::set<pmix_rank_t>> jobs;
    };

    pmix_status_t serve(const pmix_proc_t& client, const pmix_proc_t& requestor,
                        pmix_alloc_directive_t directive, Infos request, pmix_info_cbfunc_t reply,
                        void* reply_data);
    pmix_status_t serve_own(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                            Infos request, pmix_info_cbfunc_t reply, void* reply_data);
    void send(const pmix_proc_t& client, pmix_alloc_directive_t directive, Infos request,
              Dvm::Then then);
    void warn(const std::string& line) const;
    void join(Peer& peer, const std::string& job);
    void leave(Peer& peer, const std::string& job);
    void forget(const pmix_proc_t& rank);

    allot_host_t callbacks_;
    std::mutex mutex_;
    std::map<std::string, Peer> peers_;
    std::map<std::string, int> launchers_of_job_;
    Dvm dvm_;
};

} // namespace allot::attach
