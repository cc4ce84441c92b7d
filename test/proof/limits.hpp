#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "test/proof/links.hpp"

// The rules that speak of a job as a whole: its size, `within`, `spread`, `near` and links.

namespace allot::proof {

/// SearchOptions::most, with hosts by name.
struct Most {
    int nodes = -1;
    int cores = -1;
    int gpus = -1;
    std::vector<std::string> own_hosts;

    bool operator==(const Most&) const = default;
};

/// What a job touches by using a vertex: it, all around it and, if it is held whole, all inside it.
Set touched_by(const Tree& tree, int vertex, bool whole);

class Limits {
public:
    Limits() = default;
    Limits(const Tree& tree, const Jobspec& jobspec, const Most& most);

    /// The first limit that a job breaks by touching these; null if there is none.
    const char* broken_by(const Set& touched) const;
    bool allow(const Set& touched) const { return broken_by(touched) == nullptr; }

    int near_count(const Set& touched) const { return static_cast<int>((touched & near_).count()); }
    /// With a limit on that count too.
    Limits nearer_than(int count) const;
    /// The most hops between any two hosts; 0 unless the job has `max_hops`, or is near switches.
    int hops_across(const Set& touched) const;
    Limits within_hops(int hops) const;
    bool limits_hops() const { return most_hops_ < no_route; }
    bool is_near_by_hops() const { return is_near_by_hops_; }
    /// With no more hops, if those count for `near`, than the job has that touches these.
    Limits as_few_hops_as(const Set& touched) const;

    bool links_gpus() const { return links_gpus_; }
    Limits linking_gpus() const;
    const Set& own_hosts() const { return own_hosts_; }

private:
    struct Limit {
        const char* name;
        Set vertices;
        std::size_t most;
    };

    std::vector<Limit> limits_;
    Set near_;
    Set own_hosts_;
    Set hosts_;
    std::vector<std::vector<int>> hops_;
    int most_hops_ = no_route;
    bool is_near_by_hops_ = false;
    bool links_gpus_ = false;
};

} // namespace allot::proof
