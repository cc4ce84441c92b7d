#pragma once

#include "plugin/holding/cut.hpp"
#include "plugin/holding/size.hpp"

namespace allot::plugin {

struct Loan {
    Time due = 0;
    std::vector<Hold> holds; ///< sorted
};

/// A set of owned resources, and what follows from it. Every change makes a new value, so one that
/// is refused half way has changed nothing.
class Holding {
public:
    Holding() = default;
    Holding(const Cluster& cluster, OwnedResources owned);

    const OwnedResources& owned() const { return owned_; }
    bool empty() const { return owned_.size() == 0; }
    /// These two leave out what is lent. The holds are sorted.
    const Placement& placement() const { return loans_.empty() ? owned_.placement : held_; }
    const std::vector<Hold>& holds() const { return holds_; }
    const std::vector<Loan>& loans() const { return loans_; }
    /// Includes what is lent, which can be taken back at any time.
    const Size& size() const { return size_; }

    Holding extended(const Cluster& cluster, const Placement& more) const;
    // These three throw InputError if there is no such part.
    Holding released(const Cluster& cluster, const Cut& cut) const;
    Holding lent(const Cluster& cluster, const Cut& cut, Time due) const;
    Holding reacquired(const Cluster& cluster, Cut cut) const;

private:
    OwnedResources owned_;
    Placement held_;
    std::vector<Hold> holds_;
    std::vector<Loan> loans_;
    Size size_;
};

} // namespace allot::plugin
