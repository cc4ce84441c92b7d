#include "tools/parent/borrower.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

namespace allot::parent {
namespace {

using ErrorText = std::array<char, 2048>;

constexpr std::chrono::seconds pause_before_retry{10};

} // namespace

/// The life of one lease.
class Borrower::Worker {
public:
    Worker(const Borrower& owner, std::uint64_t id, std::size_t count, std::string candidates)
        : table_(owner.plugin_.table()), allot_(owner.plugin_.instance()), log_(owner.log_),
          id_(id), thread_([this, &owner, count, list = std::move(candidates)] {
              run(owner.parent_, count, list);
              is_done_ = true;
          }) {}

    std::uint64_t id() const { return id_; }
    bool is_done() const { return is_done_; }

    void stop() {
        is_stopped_ = true;
        interrupt_.raise();
    }

    void give_back(const Nodes& nodes) {
        const std::scoped_lock lock(mutex_);
        if (std::erase_if(wanted_, [&](auto& node) { return nodes.contains(node); }) > 0)
            interrupt_.raise();
    }

private:
    void run(const Parent& parent, std::size_t count, const std::string& candidates) {
        try {
            const std::unique_ptr<Lease> lease = parent.lease(interrupt_);
            const Grant grant = lease->acquire(count, nodes_in(candidates), [this](auto& text) {
                table_.progress(allot_, id_, text.c_str());
            });
            if (join(grant))
                hold(*lease, grant.nodes);
        } catch (const batch::Interrupted&) {
            return;
        } catch (const std::exception& error) {
            table_.decline(allot_, id_, error.what());
            table_.leave(allot_, hostlist_of(wanted()).c_str(), error.what());
        }
    }

    bool join(const Grant& grant) {
        set_wanted(grant.nodes);
        ErrorText error{};
        const pmix_status_t status = table_.join(allot_, id_, grant.description.c_str(),
                                                 grant.deadline, error.data(), error.size());
        if (status != PMIX_SUCCESS) {
            set_wanted({});
            table_.decline(allot_, id_, error.data());
        }
        return status == PMIX_SUCCESS;
    }

    void hold(Lease& lease, Nodes held) {
        while (true) {
            interrupt_.clear();
            const Nodes kept = wanted();
            if (is_stopped_ || kept.empty())
                return;
            try {
                if (kept != held && shrink(lease, kept))
                    held = kept;
                lose(lease.wait_for_loss(kept == held ? batch::Timeout{} : pause_before_retry));
            } catch (const batch::Interrupted&) {
                continue;
            }
        }
    }

    bool shrink(Lease& lease, const Nodes& kept) {
        try {
            lease.keep_only(kept);
            return true;
        } catch (const std::exception& error) {
            if (std::exchange(last_failure_, error.what()) != error.what())
                log_(ALLOT_LOG_WARNING,
                     fmt::format("cannot give back nodes yet, and will try again: {}",
                                 error.what()));
            return false;
        }
    }

    /// A node that has been given back may already be in the cluster again, by another lease.
    void lose(Loss loss) {
        std::erase_if(loss.nodes, [ours = wanted()](auto& node) { return !ours.contains(node); });
        if (loss.nodes.empty())
            return;
        table_.leave(allot_, hostlist_of(loss.nodes).c_str(), loss.reason.c_str());
        give_back(loss.nodes);
    }

    Nodes wanted() {
        const std::scoped_lock lock(mutex_);
        return wanted_;
    }

    void set_wanted(Nodes nodes) {
        const std::scoped_lock lock(mutex_);
        wanted_ = std::move(nodes);
    }

    const allot_plugin_t& table_;
    allot_t* allot_;
    const Log& log_;
    const std::uint64_t id_;
    batch::Interrupt interrupt_;
    std::string last_failure_;
    std::mutex mutex_;
    Nodes wanted_; ///< those of its nodes that are in the cluster
    std::atomic<bool> is_stopped_ = false;
    std::atomic<bool> is_done_ = false;
    std::jthread thread_;
};

Borrower::Borrower(host::Plugin& plugin, const Parent& parent, std::size_t max_nodes, double linger,
                   Log log)
    : plugin_(plugin), parent_(parent), log_(std::move(log)) {
    const allot_parent_t callbacks{
        .size = sizeof callbacks,
        .context = this,
        .max_nodes = max_nodes,
        .linger = linger,
        .request = [](void* self, auto... rest) { static_cast<Borrower*>(self)->request(rest...); },
        .withdraw = [](void* self, auto id) { static_cast<Borrower*>(self)->withdraw(id); },
        .give_back = [](void* self, auto list) { static_cast<Borrower*>(self)->give_back(list); }};
    ErrorText error{};
    if (plugin.table().set_parent(plugin.instance(), &callbacks, parent.offer().c_str(),
                                  error.data(), error.size()) != PMIX_SUCCESS)
        throw InputError(error.data());
}

Borrower::~Borrower() {
    plugin_.stop();
    for (Worker& worker : workers_)
        worker.stop();
}

void Borrower::request(std::uint64_t id, std::size_t count, const char* candidates) noexcept {
    const std::scoped_lock lock(mutex_);
    try {
        workers_.remove_if([](const Worker& worker) { return worker.is_done(); });
        workers_.emplace_back(*this, id, count, candidates);
    } catch (const std::exception& error) {
        log_(ALLOT_LOG_ERROR, fmt::format("cannot ask the parent: {}", error.what()));
    }
}

void Borrower::withdraw(std::uint64_t id) noexcept {
    const std::scoped_lock lock(mutex_);
    for (Worker& worker : workers_)
        if (worker.id() == id)
            worker.stop();
}

void Borrower::give_back(const char* nodes) noexcept {
    const std::scoped_lock lock(mutex_);
    try {
        const Nodes leaving = nodes_in(nodes);
        for (Worker& worker : workers_)
            worker.give_back(leaving);
    } catch (const std::exception& error) {
        log_(ALLOT_LOG_ERROR, fmt::format("cannot give back {}: {}", nodes, error.what()));
    }
}

} // namespace allot::parent
