#include "plugin/holding/portion.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace allot::plugin {
namespace {

constexpr LocationId several_hosts = no_location - 1;

/// Extends `last` by `next` if one hold can stand for both.
bool join(const Cluster& cluster, Hold& last, const Hold& next) {
    if (last.location != next.location || last.use != next.use)
        return false;
    if (last.use != Use::whole) {
        last.amount += last.begin == next.begin ? next.amount : 0;
        return last.begin == next.begin;
    }
    const std::vector<Part>& parts = cluster.layout_of(last.location).parts;
    if (last.end != next.begin || parts[last.begin].parent != parts[next.begin].parent)
        return false;
    last.end = next.end;
    return true;
}

/// A host's 64 one-core slots then cost the calendar no more than a few holds.
void sort_and_join(const Cluster& cluster, std::vector<Hold>& holds) {
    sort_holds(holds);
    std::size_t kept = 0;
    for (const Hold& hold : holds)
        if (kept == 0 || !join(cluster, holds[kept - 1], hold))
            holds[kept++] = hold;
    holds.resize(kept);
}

class Divider {
public:
    Divider(const Cluster& cluster, const HoldingBuilder& builder, const Portion* common)
        : cluster_(cluster), matches_(builder.matches), facts_(builder.size()) {
        look_below(common);
        look_above();
    }

    Portions run(std::span<const HostPosition> positions) {
        const auto home_of = [&](MatchId id) { return facts_[id].home; };
        std::vector<MatchId> ids(matches_.size());
        std::iota(ids.begin(), ids.end(), 0);
        if (!std::ranges::is_sorted(ids, {}, home_of))
            std::ranges::stable_sort(ids, {}, home_of);

        Portions portions;
        portions.reserve(positions.size());
        for (auto first = ids.begin(), last = first; first != ids.end(); first = last) {
            const LocationId host = home_of(*first);
            last = std::find_if(first, ids.end(), [&](MatchId id) { return home_of(id) != host; });
            const auto portion = make_portion(host, {first, last});
            if (!portion->is_common())
                portion->position =
                    std::ranges::lower_bound(positions, host, {}, &HostPosition::host)->position;
            portions.push_back(portion);
        }
        std::ranges::sort(portions, {}, &Portion::position);
        return portions;
    }

private:
    struct Facts {
        LocationId home = no_location; ///< the host whose portion it goes in
        MatchId cover = top_level;     ///< a whole match above it that holds it already
        MatchId nearest_whole = top_level;
        bool has_slot = false;      ///< a slot below it is held
        bool runs_work = false;     ///< it or a match below it is held, and can run work
        bool crosses_hosts = false; ///< its parent or a child is in another host's portion
    };

    /// Leaves in `home` the one host that is at or below each match, if there is just one.
    void look_below(const Portion* common) {
        for (MatchId id = matches_.size(); id-- > 0;) {
            const OwnedMatch& match = matches_[id];
            Facts& facts = facts_[id];
            if (cluster_.is_host(match.location))
                facts.home = match.location;
            else if (common &&
                     std::ranges::binary_search(common->matches, match.key, {}, &OwnedMatch::key))
                facts.home = several_hosts;
            if (match.parent == top_level)
                continue;
            Facts& above = facts_[match.parent];
            if (facts.home != no_location && facts.home != above.home)
                above.home = above.home == no_location ? facts.home : several_hosts;
            if (match.lent_until != 0)
                continue;
            facts.runs_work = facts.runs_work || can_run_work(cluster_, match);
            above.runs_work = above.runs_work || facts.runs_work;
            above.has_slot = above.has_slot || facts.has_slot || match.use == Use::slot;
        }
    }

    void look_above() {
        for (MatchId id = 0; id < matches_.size(); ++id) {
            const OwnedMatch& match = matches_[id];
            Facts& facts = facts_[id];
            if (facts.home == several_hosts)
                facts.home = no_location;
            if (match.parent != top_level)
                inherit(match, facts, facts_[match.parent]);
            if (match.use == Use::whole && facts.cover == top_level)
                facts.nearest_whole = id;
        }
    }

    void inherit(const Match& match, Facts& facts, Facts& above) const {
        if (above.home != no_location && !cluster_.is_host(match.location))
            facts.home = above.home;
        if (above.home != no_location && above.home != facts.home)
            facts.crosses_hosts = above.crosses_hosts = true;
        facts.nearest_whole = above.nearest_whole;
        for (MatchId id = above.nearest_whole; id != top_level && facts.cover == top_level;) {
            if (matches_[id].location == match.location)
                facts.cover = id;
            id = matches_[id].parent == top_level ? top_level
                                                  : facts_[matches_[id].parent].nearest_whole;
        }
    }

    std::shared_ptr<Portion> make_portion(LocationId host, std::span<const MatchId> ids) {
        auto portion = std::make_shared<Portion>();
        portion->host = host;
        portion->is_independent =
            host != no_location && cluster_.part({host, 0}).type == cluster_.known().node;
        portion->matches.reserve(ids.size());
        for (const MatchId id : ids) {
            portion->matches.emplace_back(matches_[id]).parent = top_level;
            portion->slots += matches_[id].use == Use::slot && matches_[id].lent_until == 0 &&
                              !facts_[id].has_slot;
            if (!portion->is_common())
                note_ties(*portion, id);
        }
        gather_holds(*portion, ids);
        portion->is_independent =
            portion->is_independent && (portion->loans.empty() || portion->attachments.empty());
        portion->resources = resources_of(*portion);
        return portion;
    }

    void note_ties(Portion& portion, MatchId id) const {
        const OwnedMatch& match = matches_[id];
        const Facts& facts = facts_[id];
        if (facts.crosses_hosts ||
            (facts.cover != top_level && facts_[facts.cover].home != portion.host))
            portion.is_independent = false;
        if (match.parent == top_level || facts_[match.parent].home != no_location)
            return;
        portion.is_independent = portion.is_independent && facts.runs_work;
        if (portion.attachments.empty() || portion.attachments.back() != match.parent_key)
            portion.attachments.push_back(match.parent_key);
    }

    void gather_holds(Portion& portion, std::span<const MatchId> ids) {
        std::map<Time, std::vector<Hold>> lent;
        holds_.clear();
        for (const MatchId id : ids)
            if (const OwnedMatch& match = matches_[id];
                match.use != Use::slot && facts_[id].cover == top_level)
                (match.lent_until == 0 ? holds_ : lent[match.lent_until])
                    .push_back({match.location, match.begin, match.end, match.use, match.amount});
        sort_and_join(cluster_, holds_);
        portion.holds = holds_;
        portion.size = portion.held_size = size_of(cluster_, holds_);
        if (lent.empty())
            return;
        for (auto& [due, holds] : lent) {
            sort_and_join(cluster_, holds);
            holds_.insert(holds_.end(), holds.begin(), holds.end());
            portion.loans.push_back({due, std::move(holds)});
        }
        sort_holds(holds_);
        portion.size = size_of(cluster_, holds_);
    }

    std::shared_ptr<const HostResources> resources_of(const Portion& portion) {
        const std::span<const Hold> holds = holds_on(portion.holds, portion.host);
        if (holds.empty() || cluster_.kind_of(portion.host).down)
            return nullptr;
        const LayoutId layout = cluster_.kind_of(portion.host).layout;
        if (last_ && cluster_.kind_of(last_->host).layout == layout &&
            have_same_parts(holds, holds_on(last_->holds, last_->host)))
            return last_->resources;
        last_ = &portion;
        return std::make_shared<HostResources>(PartCounter(cluster_, Cpusets::skip).count(holds));
    }

    const Cluster& cluster_;
    const std::vector<OwnedMatch>& matches_;
    std::vector<Facts> facts_;
    std::vector<Hold> holds_;       ///< scratch
    const Portion* last_ = nullptr; ///< the last one whose resources were counted
};

} // namespace

bool can_run_work(const Cluster& cluster, const Match& match) {
    if (match.use == Use::slot || (match.begin == 0 && cluster.is_host(match.location)))
        return true;
    const KnownTypes& known = cluster.known();
    const std::span parts(cluster.layout_of(match.location).parts);
    return match.use == Use::whole &&
           std::ranges::any_of(parts.subspan(match.begin, match.end - match.begin),
                               [&](const Part& part) {
                                   return part.type == known.core || part.type == known.hwthread;
                               });
}

Portions divide(const Cluster& cluster, const HoldingBuilder& builder, const Portion* common) {
    return Divider(cluster, builder, common).run(builder.hosts);
}

} // namespace allot::plugin
