#pragma once

#include "tools/dispatch/dispatcher.hpp"

#include <pmix_server.h>

namespace allot::dispatch {

/// Answers PMIx_Spawn. Each spawn is a submitter with one task, whose output and end are passed on
/// to the parent through PMIx.
class Spawns {
public:
    /// `dispatcher` is the hub's, and is empty once the server is closing. `warn` hears why a spawn
    /// has failed, since PMIx carries no reason.
    Spawns(Hub& hub, std::optional<Dispatcher>& dispatcher, wire::Enrol inherited, Warn warn)
        : hub_(hub), dispatcher_(dispatcher), inherited_(std::move(inherited)),
          warn_(std::move(warn)) {}

    /// As server::ServerOptions::on_spawn.
    pmix_status_t spawn(const pmix_proc_t& parent, Infos job, std::span<const pmix_app_t> apps,
                        pmix_iof_channel_t pulled, pmix_spawn_cbfunc_t reply,
                        void* reply_data) noexcept;

private:
    class Child;

    Hub& hub_;
    std::optional<Dispatcher>& dispatcher_;
    const wire::Enrol inherited_;
    const Warn warn_;
};

} // namespace allot::dispatch
