#pragma once

#include "tools/host/plugin.hpp"
#include "tools/parent/parent.hpp"

#include <list>
#include <mutex>

namespace allot::parent {

/// Carries out the plugin's requests to a parent, each on its own thread, so that a slow parent
/// delays nobody else. Destroying it stops the plugin, and gives everything back.
class Borrower {
public:
    /// Throws InputError if the plugin refuses the offer.
    Borrower(host::Plugin& plugin, const Parent& parent, std::size_t max_nodes, double linger,
             Log log);
    Borrower(const Borrower&) = delete;
    Borrower& operator=(const Borrower&) = delete;
    ~Borrower();

private:
    class Worker;

    void request(std::uint64_t id, std::size_t count, const char* candidates) noexcept;
    void withdraw(std::uint64_t id) noexcept;
    void give_back(const char* nodes) noexcept;

    host::Plugin& plugin_;
    const Parent& parent_;
    const Log log_;
    std::mutex mutex_;
    std::list<Worker> workers_;
};

} // namespace allot::parent
