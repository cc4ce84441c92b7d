#pragma once

#include "matcher/state/amounts.hpp"
#include "matcher/state/cluster_index.hpp"
#include "matcher/state/load.hpp"
#include "matcher/state/location_set.hpp"

#include <array>
#include <map>
#include <set>
#include <vector>

namespace allot {

using ClassId = std::uint32_t;

/// Locations that counting cannot tell apart: they are of one kind, have as much free of each type,
/// and contain as many locations of each class. Which cores are the free ones may differ.
class LocationClass {
public:
    KindId kind() const { return static_cast<KindId>(key_[kind_at]); }
    bool is_drained() const { return key_[drained_at] != 0; }
    /// The location's own vertex is held whole.
    bool is_held() const { return key_[held_at] != 0; }
    /// Nothing in the location is used or drained.
    bool is_idle() const { return key_[idle_at] != 0; }
    bool is_partly_used() const { return !is_idle() && !is_held() && !is_drained(); }

    /// At least what is free among the location's own parts; and exactly what is free in all of it.
    Amount own(TypeId type) const { return key_[own_at_ + type]; }
    Amount total(TypeId type) const { return key_[total_at + type]; }

    const LocationSet& members() const { return members_; }
    /// The default policy tries lower ranks first.
    std::uint64_t rank() const { return rank_; }

private:
    friend class ClassIndex;
    /// After the totals come the location's own amounts, and then its census. A host has neither:
    /// nothing lies inside it, so its totals serve.
    enum : std::size_t { kind_at, drained_at, held_at, idle_at, total_at };

    std::vector<Amount> key_;
    std::size_t own_at_ = total_at;
    std::uint32_t bucket_ = 0;
    ClassId next_in_bucket_ = 0;
    std::uint64_t rank_ = 0;
    LocationSet members_;
};

/// Sorts locations into classes, so that a search weighs each class once and never visits a full
/// node. The root has a class to itself, which is not listed.
class ClassIndex {
public:
    struct Entry {
        std::uint64_t rank;
        ClassId id;
        auto operator<=>(const Entry&) const = default;
    };
    using List = std::set<Entry>;
    enum Level : std::uint8_t { hosts, groups };

    /// The partly used hosts of one kind, which may be in hundreds of classes, added up.
    struct PartlyUsedHosts {
        LocationId example = no_location; ///< of the kind, however it is used
        Amount hosts = 0;
        std::vector<Amount> free; ///< by type

        void add(const LocationClass& locations, Amount count);
    };

    explicit ClassIndex(std::shared_ptr<const ClusterIndex> cluster_index);

    const LocationClass& operator[](ClassId id) const { return classes_[id]; }
    ClassId id_of(LocationId location) const { return class_of_[location]; }
    const LocationClass& of(LocationId location) const { return classes_[class_of_[location]]; }

    /// By rank: the leanest kinds first, and of those the locations with the least free of the type
    /// that leads.
    const List& list(Level level) const { return lists_[level]; }
    /// Cores for hosts, and whole nodes for groups.
    TypeId leading_type(Level level) const {
        return level == hosts ? cluster_index_->core : cluster_index_->node;
    }
    /// The first entry from `from` on that has at least `least` free of the leading type.
    static List::iterator skip_fuller(const List& list, List::iterator from, Amount least);
    /// Calls `visit(id)` for each such class of the level, in order, until it returns true.
    template <class Visit>
    bool any_with_free(Level level, Amount least, Visit visit) const {
        const List& all = list(level);
        for (auto at = all.begin(); (at = skip_fuller(all, at, least)) != all.end(); ++at)
            if (visit(at->id))
                return true;
        return false;
    }

    /// By kind. With the few other classes of hosts, they account for every host.
    const std::vector<PartlyUsedHosts>& partly_used() const { return partly_used_; }
    const List& not_partly_used() const { return not_partly_used_; }
    /// The classes of hosts on which part of a GPU is left.
    const List& with_gpu_remainder() const { return with_gpu_remainder_; }
    /// The most that any one partly used host has free.
    Amount most_in_partly_used(TypeId type) const {
        return free_in_partly_used_[type].empty() ? 0 : free_in_partly_used_[type].rbegin()->first;
    }

    /// These file a location anew: after a change to itself, or only to the locations inside it. If
    /// they return true, its parent is out of date.
    bool update(LocationId location, LoadView load, bool drained);
    bool update_totals(LocationId location, LoadView load);
    /// The same, for a location that is known to belong to that class now.
    bool move(LocationId location, ClassId after);

private:
    /// What a group knows of the locations directly inside it.
    struct Census {
        std::vector<Amount> free; ///< by type
        Amount in_use = 0;
        std::vector<Amount> classes; ///< how many are of each class; sorted
    };

    bool file(LocationId location, LoadView load);
    std::size_t own_amounts_at(LocationId location) const;
    ClassId find_or_add();
    void remove(ClassId id);
    std::uint64_t rank_of(const LocationClass& locations) const;
    Level level_of(const LocationClass& locations) const;
    bool is_partly_used_host(const LocationClass& locations) const;
    void count_in_partly_used(const LocationClass& locations, Amount count);
    void count_free_in_partly_used(const LocationClass& locations, int change);

    void move_in_census(LocationId group, ClassId before, ClassId after);

    std::shared_ptr<const ClusterIndex> cluster_index_;
    std::size_t types_; ///< and ClusterIndex's two further counters
    std::vector<LocationClass> classes_;
    std::vector<ClassId> spare_;
    /// Chains of classes, by the hash of their keys. There are never more classes than locations,
    /// so the table need not grow, and filing a location allocates nothing here.
    std::vector<ClassId> buckets_;
    std::array<List, 2> lists_;
    std::vector<PartlyUsedHosts> partly_used_;
    List not_partly_used_;
    List with_gpu_remainder_;
    /// By type: each amount that a class of partly used hosts has free, and how many classes do.
    std::vector<std::map<Amount, int>> free_in_partly_used_;

    std::vector<ClassId> class_of_;
    std::vector<Census> censuses_;
    std::vector<std::uint32_t> census_of_;
    std::vector<Amount> key_;
};

} // namespace allot
