#pragma once

#include "tools/process/child.hpp"
#include "tools/relay/channel.hpp"

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <thread>

namespace allot::relay {

/// One run of `allot relay`, which ends when it loses allotd. Every request is answered.
class RelayLink {
public:
    /// Called once, on any thread.
    using Done = std::function<void(pmix_status_t, InfoArray)>;
    using Events = std::function<void(pmix_status_t, const pmix_proc_t& target, InfoArray)>;

    /// The relay's standard error goes to `errors`.
    RelayLink(const process::Words& command, Events events, int errors = STDERR_FILENO)
        : RelayLink(command, std::move(events), errors, process::socket_pair()) {}
    RelayLink(const RelayLink&) = delete;
    RelayLink& operator=(const RelayLink&) = delete;
    ~RelayLink() { channel_.hang_up(); }

    process::Descriptor lifeline() const { return channel_.copy(); }
    bool is_up() const { return is_up_; }
    void wait_until_down() const { is_up_.wait(true); }
    /// For one that is stuck, and so would not notice that it is no longer needed.
    void kill() const;

    void ask(Message::Header header, Infos infos, Done done);

private:
    RelayLink(const process::Words& command, Events events, int errors,
              std::array<process::Descriptor, 2> ends);
    void answer(std::uint64_t id, pmix_status_t status, InfoArray infos);
    void read();

    Events events_;
    Channel channel_;
    pid_t pid_;
    std::mutex mutex_;
    std::map<std::uint64_t, Done> pending_;
    std::uint64_t last_id_ = 0;
    std::atomic<bool> is_up_ = true;
    std::jthread reader_;
};

} // namespace allot::relay
