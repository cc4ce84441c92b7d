#pragma once

#include "attrs/info.hpp"
#include "tools/host/allocator.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace allot::host {

struct ServerOptions {
    /// An interface, address or subnet, such as "eth0" or "10.1.0.0/16", on which other hosts may
    /// connect. If empty, the server listens on loopback.
    std::string listen;
    int port = 0; ///< 0 for any that is free
    /// Admit every user whom MUNGE vouches for, and no one else. Otherwise only our own user.
    bool munge = false;
    InfoArray settings; ///< more for PMIx_server_init
    /// Both are called on PMIx's threads, and must not throw.
    std::function<void(const std::string&)> warn = [](const std::string&) {};
    std::function<void(int status, const std::string& message)> on_abort;
};

/// This process's PMIx server, of which there can be one. It passes the requests of tools, and of
/// the ranks of its jobs, to an Allocator, and says who they are and when they have gone.
class Server {
public:
    /// Changes PMIX_ variables of the environment. Throws if PMIx cannot start.
    Server(Allocator& allocator, ServerOptions options);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    /// Stops the allocator.
    ~Server();

    /// The value for PMIX_SERVER_URI.
    const std::string& uri() const { return uri_; }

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

    std::optional<pmix_proc_t> welcome(Infos tool);
    bool knows(const pmix_proc_t& proc);
    void part_with(const pmix_proc_t& proc);

    Allocator& allocator_;
    ServerOptions options_;
    std::string uri_;
    std::mutex mutex_;
    std::map<std::string, Peers, std::less<>> namespaces_;
    bool closing_ = false;
};

} // namespace allot::host
