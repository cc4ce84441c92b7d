#pragma once

#include "tools/batch/workers.hpp"

#include <functional>
#include <limits>

// What allot needs of a scheduler above it. The calls block, so each lease has a thread of its own.
// They throw std::exception for a failure, and Interrupted when told to stop waiting.

namespace allot::batch {

using Progress = std::function<void(const std::string&)>;

/// allot.h describes these members, in allot_need_t.
struct ParentNeed {
    std::size_t nodes = 0;
    Nodes candidates;
    std::int64_t cores = 0;
    std::int64_t memory_mib = 0;
    std::int64_t gpus = 0;
    double seconds = 0;
    std::size_t least_nodes = 0;
};

/// allot.h describes these members, in allot_limits_t.
struct Limits {
    static constexpr std::int64_t any = std::numeric_limits<std::int32_t>::max();

    std::int64_t min_nodes = 1;
    std::int64_t max_nodes = any;
    std::int64_t max_total = any;
    std::int64_t max_granted = any;
    std::int64_t max_seconds = any;
    bool lends_parts = false;
    Words words; ///< one phrase for each limit

    bool lends_nothing() const {
        return max_total < min_nodes || max_nodes < min_nodes || max_granted < 1;
    }
    bool operator==(const Limits&) const = default;
};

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

    /// When it fails, the parent's limits() may have learnt why.
    virtual Grant acquire(const ParentNeed& need, const Progress& progress) = 0;
    /// Waits until the parent takes nodes away.
    virtual Loss wait_for_loss(Timeout timeout) = 0;
    /// Gives back all other nodes; `kept` is never empty. If they can go back only with the rest,
    /// it returns them, ready to be used again.
    virtual std::optional<Grant> keep_only(const Nodes& kept) = 0;
};

/// Any thread may call it.
class ParentScheduler {
public:
    struct Deadline {
        Nodes nodes;
        double time = 0;
    };

    ParentScheduler() = default;
    ParentScheduler(const ParentScheduler&) = delete;
    ParentScheduler& operator=(const ParentScheduler&) = delete;
    virtual ~ParentScheduler() = default;

    /// Describes the nodes that it could supply.
    virtual std::string offer() const = 0;
    /// As far as they are known.
    virtual Limits limits() const { return {}; }
    /// The lease's waits end when `interrupt` is raised.
    virtual std::unique_ptr<Lease> lease(const Interrupt& interrupt) = 0;
    /// Catches up with what an administrator may have changed: limits, and the ends of leases.
    virtual std::vector<Deadline> look_again(const Interrupt& /*interrupt*/) { return {}; }
};

} // namespace allot::batch
