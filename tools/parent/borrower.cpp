#include "tools/parent/borrower.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

namespace allot::parent {
namespace {

using batch::Grant;
using batch::hostlist_of;
using batch::Lease;
using batch::Nodes;
using host::ErrorText;

constexpr std::chrono::seconds pause_before_retry{10};
constexpr std::chrono::milliseconds pause_for_room{100};

} // namespace

/// The life of one lease.
class Borrower::LeaseThread {
public:
    LeaseThread(Borrower& owner, std::uint64_t id, batch::ParentNeed need)
        : owner_(owner), table_(owner.plugin_.table()), allot_(owner.plugin_.instance()), id_(id),
          thread_([this, need = std::move(need)] {
              run(need);
              portion_.try_to_have(0);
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
    void run(const batch::ParentNeed& need) {
        const auto progress = [this](const std::string& text) {
            table_.progress(allot_, id_, text.c_str());
        };
        try {
            while (!portion_.try_to_have(need.nodes)) {
                progress("other nodes must go back first");
                process::wait_for_any({}, pause_for_room, &interrupt_);
            }
            const std::unique_ptr<Lease> lease = owner_.parent_.lease(interrupt_);
            const Grant grant = lease->acquire(need, progress);
            portion_.try_to_have(grant.nodes.size());
            if (join(grant))
                hold(*lease, grant.nodes);
        } catch (const process::Interrupted&) {
            return;
        } catch (const std::exception& error) {
            pass_on_limits(owner_.parent_, owner_.plugin_);
            table_.decline(allot_, id_, error.what());
            table_.leave(allot_, hostlist_of(wanted()).c_str(), error.what());
        }
    }

    bool join(const Grant& grant) {
        add_wanted(grant.nodes);
        ErrorText error{};
        const pmix_status_t status = table_.join(allot_, id_, grant.description.c_str(),
                                                 grant.deadline, error.data(), error.size());
        if (status != PMIX_SUCCESS) {
            give_back(grant.nodes);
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
                const bool has_failed = kept != held && !shrink(lease, held, kept);
                lose(lease.wait_for_loss(has_failed ? pause_before_retry : process::Timeout{}));
            } catch (const process::Interrupted&) {
                continue;
            }
        }
    }

    /// Nodes that cannot go back yet join the cluster again, since they are paid for.
    bool shrink(Lease& lease, Nodes& held, const Nodes& kept) {
        try {
            const std::optional<Grant> staying = lease.keep_only(kept);
            held = kept;
            if (staying)
                held.insert(staying->nodes.begin(), staying->nodes.end());
            portion_.try_to_have(held.size());
            return !staying || join(*staying);
        } catch (const std::exception& error) {
            if (std::exchange(last_failure_, error.what()) != error.what())
                owner_.log_(ALLOT_LOG_WARNING,
                            fmt::format("cannot give back nodes yet, and will try again: {}",
                                        error.what()));
            return false;
        }
    }

    /// A node that has been given back may already be in the cluster again, by another lease.
    void lose(batch::Loss loss) {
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

    void add_wanted(Nodes nodes) {
        const std::scoped_lock lock(mutex_);
        wanted_.merge(nodes);
    }

    Borrower& owner_;
    const allot_plugin_t& table_;
    allot_t* allot_;
    const std::uint64_t id_;
    NodeBudget::Portion portion_{owner_.budget_};
    process::Interrupt interrupt_;
    std::string last_failure_;
    std::mutex mutex_;
    Nodes wanted_; ///< those of its nodes that are in the cluster
    std::atomic<bool> is_stopped_ = false;
    std::atomic<bool> is_done_ = false;
    std::jthread thread_;
};

void pass_on_limits(const batch::ParentScheduler& parent, host::Plugin& plugin) {
    const batch::Limits known = parent.limits();
    const auto most = [](std::int64_t limit) {
        return limit == batch::Limits::any
                   ? 0
                   : static_cast<std::size_t>(std::max<std::int64_t>(limit, 0));
    };
    const std::string words = joined(known.words, ", ");
    const allot_limits_t limits{sizeof limits,
                                most(known.min_nodes),
                                most(known.max_nodes),
                                most(known.max_total),
                                most(known.max_granted),
                                static_cast<double>(most(known.max_seconds)),
                                known.lends_nothing() ? 1 : 0,
                                known.lends_parts ? 1 : 0,
                                words.c_str()};
    plugin.table().set_limits(plugin.instance(), &limits);
}

Borrower::Borrower(host::Plugin& plugin, batch::ParentScheduler& parent, BorrowingTerms allowance,
                   Log log)
    : plugin_(plugin), parent_(parent), log_(std::move(log)), budget_(allowance.max_nodes) {
    const allot_parent_t callbacks{
        .size = sizeof callbacks,
        .context = this,
        .max_nodes = allowance.max_nodes,
        .linger = allowance.linger,
        .withdraw = [](void* self, auto id) { static_cast<Borrower*>(self)->withdraw(id); },
        .give_back = [](void* self, auto list) { static_cast<Borrower*>(self)->give_back(list); },
        .ask = [](void* self, auto... rest) { static_cast<Borrower*>(self)->ask(rest...); },
        .adapts_linger = allowance.adapts_linger ? 1 : 0};
    ErrorText error{};
    if (plugin.table().set_parent(plugin.instance(), &callbacks, parent.offer().c_str(),
                                  error.data(), error.size()) != PMIX_SUCCESS)
        throw InputError(error.data());
    pass_on_limits(parent, plugin);
    if (const batch::Limits limits = parent.limits(); limits.lends_nothing())
        log_(ALLOT_LOG_WARNING,
             fmt::format("--grow can get no node: {}", joined(limits.words, ", ")));
}

Borrower::~Borrower() {
    plugin_.stop();
    for (LeaseThread& thread : threads_)
        thread.stop();
}

void Borrower::ask(std::uint64_t id, const allot_need_t* need) noexcept {
    const std::scoped_lock lock(mutex_);
    try {
        threads_.remove_if([](const LeaseThread& thread) { return thread.is_done(); });
        threads_.emplace_back(
            *this, id,
            batch::ParentNeed{need->nodes, batch::nodes_in(need->candidates),
                              std::int64_t(need->cores), std::int64_t(need->memory_mib),
                              std::int64_t(need->gpus), need->seconds, need->least_nodes});
    } catch (const std::exception& error) {
        log_(ALLOT_LOG_ERROR, fmt::format("cannot ask the parent: {}", error.what()));
    }
}

void Borrower::withdraw(std::uint64_t id) noexcept {
    const std::scoped_lock lock(mutex_);
    for (LeaseThread& thread : threads_)
        if (thread.id() == id)
            thread.stop();
}

void Borrower::give_back(const char* nodes) noexcept {
    const std::scoped_lock lock(mutex_);
    try {
        const Nodes leaving = batch::nodes_in(nodes);
        for (LeaseThread& thread : threads_)
            thread.give_back(leaving);
    } catch (const std::exception& error) {
        log_(ALLOT_LOG_ERROR, fmt::format("cannot give back {}: {}", nodes, error.what()));
    }
}

} // namespace allot::parent
