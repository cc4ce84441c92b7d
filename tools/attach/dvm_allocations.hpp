#pragma once

#include "tools/attach/sessions.hpp"
#include "tools/pmix/connection.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace allot::attach {

/// The number of the allocation that a request, an answer or an event names, or 0.
std::int64_t number_in(const pmix::Reply& infos);

/// The nodes of an answer.
NodeSlots nodes_in(const pmix::Reply& answer);

/// An allocation that was granted through PRRTE.
struct DvmAllocation {
    std::int64_t number = 0;
    std::string id; ///< whole
    std::string name;
    pmix_proc_t rank{}; ///< the plugin's name for whoever asked for it
    NodeSlots nodes;
    SessionId session = 0; ///< a guess; 0 if its nodes went into PRRTE's common pool
};

/// Which nodes PRRTE has for each allocation. Any thread may use it.
class DvmAllocations {
public:
    std::optional<DvmAllocation> find(std::int64_t number) const;

    /// The allocation that an extension or a release from `rank` is about. Throws Refusal.
    std::optional<DvmAllocation> meant_by(const pmix::Reply& request,
                                          const pmix_proc_t& rank) const;

    void store(const DvmAllocation& allocation);

    /// Leaves the allocation with `kept`, and forgets it if that is empty. Returns the nodes that
    /// it lost and no other has.
    NodeSlots shrink(std::int64_t number, const NodeSlots& kept);

private:
    mutable std::mutex mutex_;
    std::map<std::int64_t, DvmAllocation> allocations_;
};

} // namespace allot::attach
