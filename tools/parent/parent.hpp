#pragma once

#include "tools/batch/subprocess.hpp"

#include <functional>
#include <memory>
#include <set>
#include <string>

// What allot needs of a scheduler above it. The calls block, so each lease has a thread of its own.
// They throw std::exception for a failure, and batch::Interrupted when told to stop waiting.

namespace allot::parent {

using Nodes = std::set<std::string>;
/// Takes an ALLOT_LOG_* level and a line, on any thread.
using Log = std::function<void(int, const std::string&)>;
using Progress = std::function<void(const std::string&)>;

std::string hostlist_of(const Nodes& nodes);
Nodes nodes_in(std::string_view hostlist);

struct Grant {
    Nodes nodes;
    std::string description; ///< as the plugin's `join` takes it
    double deadline = 0;
};

struct Loss {
    Nodes nodes; ///< none if the wait timed out
    std::string reason;
};

/// One request for nodes, and then the nodes. Destroying it withdraws the request or gives back the
/// nodes, and so does the death of this process.
class Lease {
public:
    Lease() = default;
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    virtual ~Lease() = default;

    /// Waits for any `count` whole nodes among the candidates.
    virtual Grant acquire(std::size_t count, const Nodes& candidates, const Progress& progress) = 0;
    /// Waits until the parent takes nodes away.
    virtual Loss wait_for_loss(batch::Timeout timeout) = 0;
    /// Gives back all other nodes. `kept` is never empty.
    virtual void keep_only(const Nodes& kept) = 0;
};

class Parent {
public:
    Parent() = default;
    Parent(const Parent&) = delete;
    Parent& operator=(const Parent&) = delete;
    virtual ~Parent() = default;

    /// Describes the nodes that it could supply.
    virtual std::string offer() const = 0;
    /// Any thread may call it. The lease's waits end when `interrupt` is raised.
    virtual std::unique_ptr<Lease> lease(const batch::Interrupt& interrupt) const = 0;
};

} // namespace allot::parent
