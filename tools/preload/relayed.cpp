#include "attrs/replies.hpp"
#include "tools/attach/delegation.hpp"
#include "tools/host/process.hpp"
#include "tools/preload/authority.hpp"
#include "tools/preload/channel.hpp"

#include <pmix.h>

#include <array>
#include <future>
#include <map>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <thread>
#include <utility>

namespace allot::preload {
namespace {

using Kind = Message::Kind;
/// Called once, on any thread.
using Done = std::function<void(pmix_status_t, InfoArray)>;

/// Launchers leave variables that describe their own server and their own copy of libpmix.
std::vector<char*> relay_environment() {
    std::vector<char*> kept;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text{*entry};
        if (!text.starts_with("PMIX_") || text.starts_with("PMIX_MCA_psec="))
            kept.push_back(*entry);
    }
    kept.push_back(nullptr);
    return kept;
}

/// The socket becomes its standard input. It has a process group of its own, so that it still
/// serves a job that is handling Ctrl-C.
pid_t spawn(const std::vector<std::string>& command, host::Descriptor socket) {
    const std::vector<char*> words = host::pointers_to(command);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket.get(), STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    const int error =
        posix_spawn(&pid, words[0], &files, &attributes, words.data(), relay_environment().data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), command[0]);
    return pid;
}

std::array<host::Descriptor, 2> socket_pair() {
    std::array<int, 2> ends{};
    host::checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {host::Descriptor{ends[0]}, host::Descriptor{ends[1]}};
}

/// One run of the relay, which ends when it loses allotd. Every request is answered.
class Link {
public:
    explicit Link(const std::vector<std::string>& command,
                  std::array<host::Descriptor, 2> ends = socket_pair())
        : channel_(std::move(ends[0])), pid_(spawn(command, std::move(ends[1]))),
          reader_([this] { read(); }) {}
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link() { channel_.hang_up(); }

    bool is_up() {
        const std::scoped_lock lock{mutex_};
        return up_;
    }

    void ask(Message::Header header, Infos infos, Done done) {
        {
            const std::scoped_lock lock{mutex_};
            header.id = ++last_id_;
            pending_.emplace(header.id, std::move(done));
        }
        if (const pmix_status_t sent = channel_.send(header, infos); sent != PMIX_SUCCESS)
            answer(header.id, sent, {});
    }

private:
    void answer(std::uint64_t id, pmix_status_t status, InfoArray infos) {
        std::unique_lock lock{mutex_};
        const auto request = pending_.extract(id);
        lock.unlock();
        if (request)
            request.mapped()(status, std::move(infos));
    }

    void read() {
        while (std::optional<Message> message = channel_.receive()) {
            const Message::Header& header = message->header;
            if (header.kind == Kind::event)
                notify(header.code, header.proc, std::move(message->infos));
            else
                answer(header.id, header.code, std::move(message->infos));
        }
        // From here on every send fails, so nothing is left pending.
        channel_.hang_up();
        std::unique_lock lock{mutex_};
        up_ = false;
        const auto orphans = std::exchange(pending_, {});
        lock.unlock();
        for (const auto& [id, done] : orphans)
            done(PMIX_ERR_UNREACH, {});
        waitpid(pid_, nullptr, 0);
    }

    Channel channel_;
    pid_t pid_;
    std::mutex mutex_;
    std::map<std::uint64_t, Done> pending_;
    std::uint64_t last_id_ = 0;
    bool up_ = true;
    std::jthread reader_;
};

Done replying_to(pmix_info_cbfunc_t cbfunc, void* cbdata) {
    return [=](pmix_status_t status, InfoArray infos) {
        reply(cbfunc, cbdata, status, std::move(infos));
    };
}

void ignore(pmix_status_t /*status*/, const InfoArray& /*infos*/) {}

class Relayed final : public Authority {
public:
    explicit Relayed(std::vector<std::string> command) : command_(std::move(command)) {}

    pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                           Infos request, pmix_info_cbfunc_t cbfunc, void* cbdata) override {
        link()->ask({.kind = Kind::allocate, .code = directive, .proc = client}, request,
                    replying_to(cbfunc, cbdata));
        return PMIX_SUCCESS;
    }

    pmix_status_t query(pmix_proc_t* /*client*/, pmix_query_t& query, pmix_info_cbfunc_t cbfunc,
                        void* cbdata) override {
        Message::Header header{.kind = Kind::query};
        std::string_view{query.keys[0]}.copy(header.key, PMIX_MAX_KEYLEN);
        try {
            link()->ask(header, infos_of(query.qualifiers, query.nqual),
                        replying_to(cbfunc, cbdata));
        } catch (const std::system_error&) {
            return PMIX_ERR_UNREACH;
        }
        return PMIX_SUCCESS;
    }

    void started(const pmix_proc_t& job, const std::string& cpus) override {
        const Job entry{{.kind = Kind::allocate, .code = attach::job_started, .proc = job},
                        {{PMIX_HOSTNAME, host::short_host_name()}, {PMIX_CPUSET, cpus}}};
        const auto outcome = std::make_shared<std::promise<pmix_status_t>>();
        link()->ask(entry.header, entry.infos,
                    [outcome](pmix_status_t status, auto&&) { outcome->set_value(status); });
        const pmix_status_t status = outcome->get_future().get();
        const std::scoped_lock lock{mutex_};
        jobs_.insert_or_assign(job.nspace, entry);
        if (status != PMIX_SUCCESS)
            throw std::runtime_error(PMIx_Error_string(status));
    }

    void gone(const pmix_proc_t& proc) override {
        std::unique_lock lock{mutex_};
        if (proc.rank == PMIX_RANK_WILDCARD)
            jobs_.erase(proc.nspace);
        // An allotd that has lost the relay has forgotten its jobs already.
        const std::shared_ptr<Link> current = link_;
        lock.unlock();
        if (current)
            current->ask({.kind = Kind::allocate, .code = attach::proc_gone, .proc = proc}, {},
                         ignore);
    }

    void stop() override {
        const std::scoped_lock lock{mutex_};
        stopped_ = true;
        link_.reset();
    }

private:
    struct Job {
        Message::Header header;
        InfoArray infos;
    };

    /// Starts a relay if none runs, and tells what may be a new allotd of the jobs on this host.
    std::shared_ptr<Link> link() {
        const std::scoped_lock lock{mutex_};
        if (stopped_)
            throw std::system_error(ESHUTDOWN, std::generic_category(), "relay");
        if (!link_ || !link_->is_up()) {
            link_ = std::make_shared<Link>(command_);
            for (const auto& [nspace, job] : jobs_)
                link_->ask(job.header, job.infos, ignore);
        }
        return link_;
    }

    std::vector<std::string> command_;
    std::mutex mutex_;
    std::shared_ptr<Link> link_;
    std::map<std::string, Job> jobs_;
    bool stopped_ = false;
};

} // namespace

std::unique_ptr<Authority> relayed_authority(std::vector<std::string> relay) {
    return std::make_unique<Relayed>(std::move(relay));
}

} // namespace allot::preload
