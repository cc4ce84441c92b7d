#pragma once

#include "attrs/info.hpp"
#include "matcher/text/hostname.hpp"
#include "tools/host/allocator.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace allot::gate {
class Gate;
}

namespace allot::server {

/// A value for ServerOptions::listen.
inline constexpr const char* all_interfaces = "all";

struct ServerOptions {
    /// Where other hosts may connect: an interface, an address or a subnet, such as "eth0" or
    /// "10.1.0.0/16", or all_interfaces. If empty, the server listens on loopback alone.
    std::string listen;
    int port = 0; ///< 0 for any that is free
    /// Admit every user whom MUNGE vouches for, and no one else. Otherwise only our own user.
    bool munge = false;
    /// If not empty, peers on other hosts must prove that they have it; see secret.hpp.
    std::string secret;
    std::string name = "allotd"; ///< what its namespace starts with
    InfoArray settings;          ///< more for PMIx_server_init
    /// Both are called on other threads, and must not throw.
    std::function<void(const std::string&)> warn = [](const std::string&) {};
    std::function<void(int status, const std::string& message)> on_abort;
    /// The `spawn` upcall, on PMIx's thread. `pulled` are the streams that any peer has asked for
    /// with PMIx_IOF_pull. Without it, spawns are not supported.
    std::function<pmix_status_t(const pmix_proc_t& parent, Infos job,
                                std::span<const pmix_app_t> apps, pmix_iof_channel_t pulled,
                                pmix_spawn_cbfunc_t reply, void* reply_data)>
        on_spawn;
};

/// This process's PMIx server, of which there can be one. It passes the requests of tools, and of
/// the ranks of its jobs, to an Allocator, and says who they are and when they have gone.
class Server {
public:
    /// Changes PMIX_ variables of the environment. Throws if PMIx cannot start.
    Server(host::Allocator& allocator, ServerOptions options);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    /// Stops the allocator, sends its last replies, and stops PMIx's progress thread for good. The
    /// process must make no PMIx call afterwards.
    ~Server();

    /// The value of PMIX_SERVER_URI for peers on this machine.
    const std::string& uri() const { return uri_; }
    /// The same for peers anywhere. If the server listens on all interfaces, this has `host` in
    /// place of an address, and each peer reaches it wherever it resolves that name to.
    std::string network_uri(const std::string& host = own_host_name()) const;

    /// Expects `size` ranks of a new job on this machine. Returns for each the environment in which
    /// to start it, which is this process's with PMIx's variables added.
    std::vector<std::vector<std::string>> add_job(std::uint32_t size);

    /// Takes requests from a peer that this process connected to, and so was never greeted.
    void expect(const pmix_proc_t& peer);

private:
    friend struct Upcalls;

    /// A namespace, and those of its ranks that may make requests.
    struct Peers {
        std::set<pmix_rank_t> ranks;
        bool is_job = false;
    };

    void start_pmix();
    std::optional<pmix_proc_t> name_tool(Infos tool);
    bool knows(const pmix_proc_t& proc);
    void on_departure(const pmix_proc_t& proc);

    host::Allocator& allocator_;
    ServerOptions options_;
    pmix_proc_t self_;
    gate::Gate* gate_ = nullptr;
    std::string uri_;
    std::string network_address_;
    int network_port_ = 0;
    pmix_iof_channel_t pulled_ = 0; ///< only PMIx's thread uses it
    std::mutex mutex_;
    std::map<std::string, Peers, std::less<>> namespaces_;
};

} // namespace allot::server
