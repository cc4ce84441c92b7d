#pragma once

#include "attrs/answer.hpp"
#include "attrs/request.hpp"
#include "matcher/write/slots.hpp"
#include "plugin/holding/builder.hpp"
#include "plugin/holding/size.hpp"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace allot::plugin {

struct Loan {
    Time due = 0;
    std::vector<Hold> holds; ///< sorted
};

/// Only this folder looks inside one.
struct Portion;
/// In the order of their positions.
using Portions = std::vector<std::shared_ptr<const Portion>>;

struct HoldingDifference;

/// All that one allocation holds or has lent, kept host by host.
///
/// Every change makes a new value, so it can be worked out without being applied, and one that is
/// refused has changed nothing. The new value shares the portions that stay the same: a copy or a
/// change costs a pointer for each host, and visits only the matches of the hosts that it touches.
class Holding {
public:
    Holding() = default;
    /// A new allocation's. Its node list starts with `named_nodes`, and then follows the request.
    Holding(const Cluster& cluster, const Placement& grant,
            std::span<const std::string> named_nodes = {});
    /// A restored allocation's.
    Holding(const Cluster& cluster, HoldingBuilder builder);

    bool empty() const { return portions_.empty(); }
    bool lends() const { return lends_; }
    /// Includes what is lent, which can be taken back at any time.
    const Size& size() const { return size_; }
    const Size& held_size() const { return held_size_; }
    const Portions& portions() const { return portions_; }
    const std::vector<std::string>& labels() const { return labels_; }

    // These cost in proportion to the hosts. All but `loans` leave out what is lent.
    std::vector<Hold> holds() const; ///< sorted
    std::vector<Loan> loans() const; ///< the earliest first
    /// The hosts of the node list. The pointers last as long as this does.
    std::vector<GrantedHost> hosts() const;
    std::vector<std::string> node_names(const Cluster& cluster) const;
    /// Slots that only group other slots or several hosts do not count.
    std::int64_t slot_count() const;

    /// What is held and what is lent, sorted.
    std::vector<Hold> owned_holds() const;

    // These visit every match.
    HoldingBuilder open() const;
    /// Only those portions. A match whose parent is left out is at the top level.
    HoldingBuilder open(std::vector<bool> includes) const;
    /// What is held, in the form in which the matcher grants it.
    Placement placement() const;
    /// The entries of slots_of(placement()). A key lasts for as long as the allocation does.
    std::vector<Slot> slots(const Cluster& cluster) const;

    /// New hosts join the end of the node list, `named_nodes` first.
    Holding extended(const Cluster& cluster, const Placement& more,
                     std::span<const std::string> named_nodes = {}) const;
    // These three throw InputError if there is no such part. With `hwthreads`, CPUs are threads.
    Holding released(const Cluster& cluster, const Selection& part, bool hwthreads) const;
    Holding lent(const Cluster& cluster, const Selection& part, bool hwthreads, Time due) const;
    Holding reacquired(const Cluster& cluster, const Selection& part, bool hwthreads) const;

    friend HoldingDifference difference(const Holding& before, const Holding& after);

private:
    HoldingBuilder held() const;
    /// This, with the portions that were opened replaced by what the builder now has.
    Holding with(const Cluster& cluster, HoldingBuilder edited) const;
    void add(std::shared_ptr<const Portion> portion);

    Portions portions_;
    std::vector<std::string> labels_;
    MatchKey next_key_ = 1;
    std::uint32_t next_request_ = 0;
    std::int64_t next_position_ = 1;
    Size size_;
    Size held_size_;
    bool lends_ = false;
};

/// The old and the new form of the portions that differ. Giving back the holds of `removed`, and
/// then taking those of `added`, turns the one holding into the other.
struct HoldingDifference {
    Holding removed;
    Holding added;
};

HoldingDifference difference(const Holding& before, const Holding& after);

} // namespace allot::plugin
