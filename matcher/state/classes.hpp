#pragma once

#include "matcher/state/amounts.hpp"
#include "matcher/state/atlas.hpp"
#include "matcher/state/load.hpp"
#include "matcher/state/site_set.hpp"

#include <array>
#include <map>
#include <set>
#include <vector>

namespace allot {

using ClassId = std::uint32_t;

/// Sites that counting cannot tell apart: they are of one kind, have as much free of each type,
/// and contain as many sites of each class. Which cores are the free ones may differ.
class SiteClass {
public:
    KindId kind() const { return static_cast<KindId>(key_[kind_at]); }
    bool is_drained() const { return key_[drained_at] != 0; }
    /// The site's own vertex is held whole.
    bool is_held() const { return key_[held_at] != 0; }
    /// Nothing in the site is used or drained.
    bool is_idle() const { return key_[idle_at] != 0; }
    bool is_partly_used() const { return !is_idle() && !is_held() && !is_drained(); }

    /// At least what is free among the site's own parts; and exactly what is free in all of it.
    Amount own(TypeId type) const { return key_[own_at_ + type]; }
    Amount total(TypeId type) const { return key_[total_at + type]; }

    const SiteSet& members() const { return members_; }
    /// The default policy tries lower ranks first.
    std::uint64_t rank() const { return rank_; }

private:
    friend class ClassIndex;
    /// After the totals come the site's own amounts, and then its census. A host has neither:
    /// nothing lies inside it, so its totals serve.
    enum : std::size_t { kind_at, drained_at, held_at, idle_at, total_at };

    std::vector<Amount> key_;
    std::size_t own_at_ = total_at;
    std::uint32_t bucket_ = 0;
    ClassId next_in_bucket_ = 0;
    std::uint64_t rank_ = 0;
    SiteSet members_;
};

/// Sorts sites into classes, so that a search weighs each class once and never visits a full node.
/// The root has a class to itself, which is not listed.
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
    struct Crowd {
        SiteId example = no_site; ///< of the kind, however it is used
        Amount hosts = 0;
        std::vector<Amount> free; ///< by type

        void add(const SiteClass& sites, Amount count);
    };

    explicit ClassIndex(std::shared_ptr<const Atlas> atlas);

    const SiteClass& operator[](ClassId id) const { return classes_[id]; }
    ClassId id_of(SiteId site) const { return class_of_[site]; }
    const SiteClass& of(SiteId site) const { return classes_[class_of_[site]]; }

    /// By rank: the leanest kinds first, and of those the sites with the least free of the type
    /// that leads.
    const List& list(Level level) const { return lists_[level]; }
    /// Cores for hosts, and whole nodes for groups.
    TypeId leading_type(Level level) const { return level == hosts ? atlas_->core : atlas_->node; }
    /// The first entry from `from` on that has at least `least` free of the leading type.
    static List::iterator skip_fuller(const List& list, List::iterator from, Amount least);

    /// By kind. With the few other classes of hosts, they account for every host.
    const std::vector<Crowd>& crowds() const { return crowds_; }
    const List& outside_crowds() const { return outside_crowds_; }
    /// The most that any one host of the crowds has free.
    Amount most_in_crowds(TypeId type) const {
        return free_in_crowds_[type].empty() ? 0 : free_in_crowds_[type].rbegin()->first;
    }

    /// These file a site anew: after a change to itself, or only to the sites inside it. If they
    /// return true, its parent is out of date.
    bool update(SiteId site, LoadView load, bool drained);
    bool update_totals(SiteId site, LoadView load);
    /// The same, for a site that is known to belong to that class now.
    bool move(SiteId site, ClassId after);

private:
    /// What a group knows of the sites directly inside it.
    struct Census {
        std::vector<Amount> free; ///< by type
        Amount in_use = 0;
        std::vector<Amount> classes; ///< how many are of each class; sorted
    };

    bool file(SiteId site, LoadView load);
    std::size_t own_amounts_at(SiteId site) const;
    ClassId find_or_add();
    void remove(ClassId id);
    std::uint64_t rank_of(const SiteClass& sites) const;
    Level level_of(const SiteClass& sites) const;
    bool is_in_crowd(const SiteClass& sites) const;
    void count_in_crowd(const SiteClass& sites, Amount count);
    void count_free_in_crowds(const SiteClass& sites, int change);

    void move_in_census(SiteId group, ClassId before, ClassId after);

    std::shared_ptr<const Atlas> atlas_;
    std::size_t types_;
    std::vector<SiteClass> classes_;
    std::vector<ClassId> spare_;
    /// Chains of classes, by the hash of their keys. There are never more classes than sites, so
    /// the table need not grow, and filing a site allocates nothing here.
    std::vector<ClassId> buckets_;
    std::array<List, 2> lists_;
    std::vector<Crowd> crowds_;
    List outside_crowds_;
    /// By type: each amount that some class of the crowds has free, and how many classes have it.
    std::vector<std::map<Amount, int>> free_in_crowds_;

    std::vector<ClassId> class_of_;
    std::vector<Census> censuses_;
    std::vector<std::uint32_t> census_of_;
    std::vector<Amount> key_;
};

} // namespace allot
