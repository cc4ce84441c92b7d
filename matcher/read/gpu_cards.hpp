#pragma once

#include "matcher/read/objects.hpp"

namespace allot {

/// A card, a partition of one or a MIG instance, with all that any library says of it.
struct Gpu {
    hwloc_obj_t card = nullptr;
    hwloc_obj_t device = nullptr; ///< as its library sees it; null if NVML was asked directly
    std::string vendor;
    std::int64_t number = 0; ///< as its library counts; a MIG instance has its card's
    /// Management libraries list every GPU by its true number. Compute runtimes list only the
    /// visible ones, and count those from 0.
    bool has_true_number = false;
    bool is_seen_by_runtime = false; ///< a compute runtime lists its card
    std::string model;
    Amount memory = 0;
    std::string uuid;                ///< as its vendor's visibility variable takes it
    std::string card_uuid;           ///< differs for a MIG instance
    std::string instance;            ///< of a MIG instance only: see NvmlDevice
    std::vector<std::int64_t> tiles; ///< of an Intel card that has several

    bool is_mig() const { return !instance.empty(); }
};

/// Each GPU once, however many libraries see it, hidden or not. Those with the most trustworthy
/// numbers come first.
std::vector<Gpu> list_gpus(hwloc_topology_t topology);

} // namespace allot
