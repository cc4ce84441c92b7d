#pragma once

#include "matcher/search/links/cliques.hpp"

#include <map>
#include <memory>
#include <optional>

namespace allot::matching {

/// The most hops that a job's hosts may be apart. What that takes is worked out when it is first
/// needed, and kept from one search to the next.
class HopLimit {
public:
    explicit HopLimit(const Cluster& cluster);
    ~HopLimit();

    /// Throws InputError if the network is too large to search.
    void set(std::optional<Amount> hops);
    std::optional<Amount> get() const { return hops_; }
    /// Null if the limit rules nothing out.
    const Cliques* cliques() const { return cliques_; }

    /// 1, and the greater numbers of hops between some two hosts, in order. Empty if the network is
    /// too large to search.
    std::span<const Amount> distances();

private:
    void survey();

    const Cluster& cluster_;
    std::unique_ptr<const Network> network_;
    std::vector<Amount> distances_;
    bool is_too_large_ = false;
    std::map<Amount, Cliques> by_distance_;
    std::optional<Amount> hops_;
    const Cliques* cliques_ = nullptr;
};

} // namespace allot::matching
