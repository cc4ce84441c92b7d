#pragma once

#include "tools/batch/parent.hpp"
#include "tools/host/plugin.hpp"
#include "tools/parent/node_budget.hpp"

#include <list>
#include <mutex>

namespace allot::parent {

/// Takes an ALLOT_LOG_* level and a line, on any thread.
using Log = std::function<void(int, const std::string&)>;

/// How much may be borrowed, and for how long it may be idle.
struct BorrowingTerms {
    std::size_t max_nodes = 0;
    double linger = 0;
    bool adapts_linger = false;
};

/// Tells the plugin what the parent is known to allow.
void pass_on_limits(const batch::ParentScheduler& parent, host::Plugin& plugin);

/// Carries out the plugin's requests to a parent, each on its own thread, so that a slow parent
/// delays nobody else. Destroying it stops the plugin, and gives everything back.
class Borrower {
public:
    /// Throws InputError if the plugin refuses the offer.
    Borrower(host::Plugin& plugin, batch::ParentScheduler& parent, BorrowingTerms allowance,
             Log log);
    Borrower(const Borrower&) = delete;
    Borrower& operator=(const Borrower&) = delete;
    ~Borrower();

private:
    class LeaseThread;

    void ask(std::uint64_t id, const allot_need_t* need) noexcept;
    void withdraw(std::uint64_t id) noexcept;
    void give_back(const char* nodes) noexcept;

    host::Plugin& plugin_;
    batch::ParentScheduler& parent_;
    const Log log_;
    std::mutex mutex_;
    NodeBudget budget_;
    std::list<LeaseThread> threads_;
};

} // namespace allot::parent
