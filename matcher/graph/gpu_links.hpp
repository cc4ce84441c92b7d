#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/graph/route.hpp"

namespace allot {

/// Bit i stands for GpuLinks::parts()[i].
using GpuSet = std::uint64_t;

constexpr GpuSet only_gpu(std::size_t nth) {
    return GpuSet{1} << nth;
}

/// Which GPUs of a layout are linked, directly or through switches, and how strongly.
class GpuLinks {
public:
    GpuLinks() = default;
    GpuLinks(const Layout& layout, TypeId gpu);

    /// In the layout's order. Empty if there are more than max_linked_gpus.
    std::span<const PartId> parts() const { return parts_; }
    /// Whether every two are linked.
    bool is_complete() const { return is_complete_; }
    /// Whether some sets are better linked than others of their size.
    bool is_uneven() const { return is_uneven_; }

    /// The bandwidth between two, or else the number of connections; 0 if they are not linked.
    Amount strength(std::size_t a, std::size_t b) const { return strengths_[a * size() + b]; }
    GpuSet neighbours(std::size_t gpu) const { return neighbours_[gpu]; }
    /// The earlier GPUs whose links to all others are just like this one's.
    GpuSet earlier_twins(std::size_t gpu) const { return earlier_twins_[gpu]; }

    /// Those of `among` that its first GPU reaches without passing through any other GPU.
    GpuSet first_component(GpuSet among) const;
    bool are_linked(GpuSet gpus) const { return first_component(gpus) == gpus; }
    /// The size of the largest linked set.
    int most_linked(GpuSet among) const;

private:
    std::size_t size() const { return parts_.size(); }
    bool are_twins(std::size_t a, std::size_t b) const;

    std::vector<PartId> parts_;
    std::vector<Amount> strengths_;
    std::vector<GpuSet> neighbours_, earlier_twins_;
    bool is_complete_ = false;
    bool is_uneven_ = false;
};

/// The most hops and the least bandwidth between any two of a host's GPUs with these ids, by routes
/// that pass through no other GPU. Nothing if two of them have no such route.
std::optional<Route> worst_route(const Cluster& cluster, LocationId host, const IdSet& gpus);

} // namespace allot
