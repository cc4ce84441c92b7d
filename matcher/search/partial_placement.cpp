#include "matcher/search/partial_placement.hpp"

#include <algorithm>
#include <utility>

namespace allot::matching {
namespace {

/// Dearer than its time, so that the work limit also bounds memory.
constexpr std::uint64_t work_of_a_match = 3;

} // namespace

PartialPlacement::PartialPlacement(const ClusterIndex& cluster_index, const Plan& plan,
                                   Targets& targets, Work& work)
    : cluster_index_(cluster_index), plan_(plan), targets_(targets), work_(work),
      record_at_(cluster_index.cluster().locations().size()) {}

void PartialPlacement::start(const Occupancy& base) {
    base_ = &base;
    matches_.clear();
    notes_.clear();
    unchanged_ = open_depth_ = 0;
    forget_loads();
}

PartialPlacement::Snapshot PartialPlacement::save() const {
    Snapshot snapshot;
    snapshot.matches = matches_;
    snapshot.notes = notes_;
    return snapshot;
}

void PartialPlacement::restore(const Occupancy& base, Snapshot snapshot) {
    base_ = &base;
    matches_ = std::move(snapshot.matches);
    notes_ = std::move(snapshot.notes);
    unchanged_ = open_depth_ = 0;
    rebuild_loads();
}

bool PartialPlacement::has_all_of(TypeSet pools, const LocationClass& locations) const {
    if (!cluster_index_.cluster().kinds()[locations.kind()].host)
        return true;
    for (; pools != 0; pools &= pools - 1)
        if (const TypeId type = std::countr_zero(pools);
            locations.total(type) < cluster_index_.tables_of_kind(locations.kind()).capacity[type])
            return false;
    return true;
}

void PartialPlacement::forget_loads() {
    for (const LocationId location : touched_)
        record_at_[location] = 0;
    touched_.clear();
    words_.resize(1);
    saved_words_.clear();
    saved_locations_.clear();
    open_marks_ = 0;
}

bool PartialPlacement::is_open_to(const Step& step, Vertex vertex) {
    if (base_->is_drained(vertex.location) || (step.is_node && is_matched_node(vertex.location)))
        return false;
    if (step.takes_all != 0 && !has_all_of(step.takes_all, base_->classes().of(vertex.location)))
        return false;
    if (step.needs_idle && !base_->is_unused(vertex))
        return false;
    if (step.share > 0)
        return load(vertex.location).left(vertex.part) >= step.share;
    if (step.use != Use::whole)
        return !load(vertex.location).is_held(vertex.part);
    return !load(vertex.location).is_used(vertex.part) &&
           (vertex.part != 0 || is_all_free(vertex.location));
}

bool PartialPlacement::is_open_to(const Unplaced& unplaced, Vertex vertex) {
    const Step& step = plan_[unplaced.step];
    bool is_open = is_open_to(step, vertex);
    if (is_open && step.has_rivals)
        for_each_rival(vertex.location, [&](const Match& rival) {
            work_.spend();
            is_open &= rival.parent != unplaced.parent || rival.begin != vertex.part;
        });
    return is_open;
}

bool PartialPlacement::is_all_free(LocationId group) {
    if (!base_->classes().of(group).is_idle())
        return false;
    for (LocationId location = group + 1; location < cluster_index_.cluster().location(group).end;
         ++location) {
        work_.spend();
        if (load(location).is_used(0) || !targets_.job_admits(location))
            return false;
    }
    return true;
}

MatchId PartialPlacement::open(const Unplaced& unplaced, Vertex vertex) {
    const Step& step = plan_[unplaced.step];
    const MatchId match =
        add(unplaced, vertex, cluster_index_.tables(vertex.location).parts[vertex.part].end,
            step.share);
    if (step.share > 0)
        matches_[match].use = Use::drawn;
    if (step.use == Use::shared)
        occupy(match);
    return match;
}

void PartialPlacement::close(MatchId match) {
    if (matches_[match].use == Use::whole)
        occupy(match);
}

void PartialPlacement::add_run(const Unplaced& unplaced, Vertex first, PartId end) {
    occupy(add(unplaced, first, end, 0));
}

void PartialPlacement::add_amount(const Unplaced& unplaced, Vertex pool, Amount amount) {
    occupy(add(unplaced, pool, pool.part + 1, amount));
}

void PartialPlacement::copy_host(HostPlacement& host_placement, MatchId first,
                                 LocationId host) const {
    host_placement.first = first;
    host_placement.matches.assign(matches_.begin() + first, matches_.end());
    host_placement.notes.assign(notes_.begin() + first, notes_.end());
    const bits::Word* record = &words_[record_at_[host]];
    host_placement.record.assign(record, record + (is_untouched(host) ? 0 : record_size(host)));
}

void PartialPlacement::repeat_on_host(const HostPlacement& host_placement, MatchId parent,
                                      LocationId host) {
    work_.spend(work_of_a_match * host_placement.matches.size());
    const MatchId shift = matches_.size() - host_placement.first;
    for (Match match : host_placement.matches) {
        const bool is_inner = match.parent != top_level && match.parent >= host_placement.first;
        match.parent = is_inner ? match.parent + shift : parent;
        match.location = host;
        matches_.push_back(match);
    }
    const auto shifted = [=](MatchId rival) -> MatchId { return rival == 0 ? 0 : rival + shift; };
    for (const Note note : host_placement.notes)
        notes_.push_back({note.step, shifted(note.earlier_rival)});
    bits::Word* record = edit(host);
    std::ranges::copy(host_placement.record, record);
    record[last_rival_at] = shifted(record[last_rival_at]);
}

MatchId PartialPlacement::add(const Unplaced& unplaced, Vertex vertex, PartId end, Amount amount) {
    work_.spend(work_of_a_match);
    const Step& step = plan_[unplaced.step];
    matches_.push_back({unplaced.parent, step.index, step.use, step.label, vertex.location,
                        vertex.part, end, amount});
    notes_.push_back({unplaced.step, 0});
    return matches_.size() - 1;
}

void PartialPlacement::occupy(MatchId id) {
    const Match& match = matches_[id];
    bits::Word* record = edit(match.location);
    Load load(cluster_index_.tables(match.location), record + load_at);
    if (match.use == Use::drawn) {
        load.draw(match.begin, match.amount);
    } else if (match.use == Use::shared) {
        const Step& step = plan_[step_of(id)];
        load.use(match.begin);
        if (step.is_node)
            record[matched_node_at] = 1;
        if (step.has_rivals)
            notes_[id].earlier_rival = std::exchange(record[last_rival_at], id + 1);
    } else {
        load.hold(match.begin, match.end);
        if (const Step& step = plan_[step_of(id)]; step.is_gpu_set && step.is_range)
            notes_[id].earlier_rival = std::exchange(record[last_rival_at], id + 1);
        if (match.begin == 0)
            for (LocationId location = match.location + 1;
                 location < cluster_index_.cluster().location(match.location).end; ++location)
                edit_load(location).hold(0, cluster_index_.tables(location).size());
    }
}

void PartialPlacement::move(std::span<const std::pair<MatchId, PartId>> moves) {
    for (const auto& [id, part] : moves) {
        matches_[id].begin = part;
        matches_[id].end = cluster_index_.tables(matches_[id].location).parts[part].end;
    }
    unchanged_ = open_depth_ = 0;
    rebuild_loads();
}

void PartialPlacement::reopen(std::uint32_t depth) {
    if (std::exchange(open_depth_, depth) != depth)
        rebuild_loads();
}

void PartialPlacement::rebuild_loads() {
    work_.spend_on_placing(matches_.size());
    forget_loads();
    for (MatchId id = 0; id < matches_.size(); ++id) {
        const Step& step = plan_[step_of(id)];
        if (!step.is_slot() && (step.use != Use::whole || step.whole_ancestors >= open_depth_))
            occupy(id);
    }
}

bits::Word* PartialPlacement::edit(LocationId location) {
    if (record_at_[location] == 0) {
        const std::span<const bits::Word> original = base_->load(location).words();
        record_at_[location] = words_.size();
        touched_.push_back(location);
        words_.push_back(0);
        words_.push_back(0);
        words_.insert(words_.end(), original.begin(), original.end());
    }
    bits::Word* record = &words_[record_at_[location]];
    if (open_marks_ > 0) {
        const std::size_t size = record_size(location);
        work_.spend(size / 8);
        saved_words_.insert(saved_words_.end(), record, record + size);
        saved_locations_.push_back(location);
    }
    return record;
}

PartialPlacement::Mark PartialPlacement::mark() {
    ++open_marks_;
    return {matches_.size(), saved_locations_.size()};
}

void PartialPlacement::finish(Mark mark, bool keep) {
    if (!keep) {
        matches_.resize(mark.matches);
        notes_.resize(mark.matches);
        unchanged_ = std::min(unchanged_, mark.matches);
        for (; saved_locations_.size() > mark.saved; saved_locations_.pop_back()) {
            const LocationId location = saved_locations_.back();
            const auto saved = saved_words_.end() - record_size(location);
            std::copy(saved, saved_words_.end(), &words_[record_at_[location]]);
            saved_words_.erase(saved, saved_words_.end());
        }
    }
    if (--open_marks_ == 0) {
        saved_words_.clear();
        saved_locations_.clear();
    }
}

} // namespace allot::matching
