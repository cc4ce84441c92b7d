#include "matcher/search/draft.hpp"

#include <algorithm>
#include <utility>

namespace allot::matching {
namespace {

/// Dearer than its time, so that the work limit also bounds memory.
constexpr std::uint64_t work_of_a_match = 3;

} // namespace

Draft::Draft(const Atlas& atlas, const Plan& plan, Targets& targets, Work& work)
    : atlas_(atlas), plan_(plan), targets_(targets), work_(work),
      record_at_(atlas.cluster().sites().size()) {}

void Draft::start(const Occupancy& base) {
    base_ = &base;
    matches_.clear();
    notes_.clear();
    forget_loads();
}

void Draft::forget_loads() {
    for (const SiteId site : touched_)
        record_at_[site] = 0;
    touched_.clear();
    words_.resize(1);
    saved_words_.clear();
    saved_sites_.clear();
    open_marks_ = 0;
}

bool Draft::is_open_to(const Step& step, Vertex vertex) {
    if (base_->is_drained(vertex.site) || (step.is_node && is_matched_node(vertex.site)))
        return false;
    if (step.use != Use::whole)
        return !load(vertex.site).is_held(vertex.part);
    return !load(vertex.site).is_used(vertex.part) &&
           (vertex.part != 0 || is_all_free(vertex.site));
}

bool Draft::is_open_to(const Claim& claim, Vertex vertex) {
    const Step& step = plan_[claim.step];
    bool is_open = is_open_to(step, vertex);
    if (is_open && step.has_rivals)
        for_each_rival(vertex.site, [&](const Match& rival) {
            work_.spend();
            is_open &= rival.parent != claim.parent || rival.begin != vertex.part;
        });
    return is_open;
}

bool Draft::is_all_free(SiteId group) {
    if (!base_->classes().of(group).is_idle())
        return false;
    for (SiteId site = group + 1; site < atlas_.cluster().site(group).end; ++site) {
        work_.spend();
        if (load(site).is_used(0) || !targets_.job_admits(site))
            return false;
    }
    return true;
}

MatchId Draft::open(const Claim& claim, Vertex vertex) {
    const MatchId match = add(claim, vertex, atlas_.anatomy(vertex.site).parts[vertex.part].end, 0);
    if (matches_[match].use == Use::shared)
        occupy(match);
    return match;
}

void Draft::close(MatchId match) {
    if (matches_[match].use == Use::whole)
        occupy(match);
}

void Draft::add_run(const Claim& claim, Vertex first, PartId end) {
    occupy(add(claim, first, end, 0));
}

void Draft::add_amount(const Claim& claim, Vertex pool, Amount amount) {
    occupy(add(claim, pool, pool.part + 1, amount));
}

void Draft::take_imprint(Imprint& imprint, MatchId first, SiteId host) const {
    imprint.first = first;
    imprint.matches.assign(matches_.begin() + first, matches_.end());
    imprint.notes.assign(notes_.begin() + first, notes_.end());
    const bits::Word* record = &words_[record_at_[host]];
    imprint.record.assign(record, record + (is_untouched(host) ? 0 : record_size(host)));
}

void Draft::stamp(const Imprint& imprint, MatchId parent, SiteId host) {
    work_.spend(work_of_a_match * imprint.matches.size());
    const MatchId shift = matches_.size() - imprint.first;
    for (Match match : imprint.matches) {
        const bool is_inner = match.parent != top_level && match.parent >= imprint.first;
        match.parent = is_inner ? match.parent + shift : parent;
        match.site = host;
        matches_.push_back(match);
    }
    const auto shifted = [=](MatchId rival) -> MatchId { return rival == 0 ? 0 : rival + shift; };
    for (const Note note : imprint.notes)
        notes_.push_back({note.step, shifted(note.earlier_rival)});
    bits::Word* record = edit(host);
    std::ranges::copy(imprint.record, record);
    record[last_rival_at] = shifted(record[last_rival_at]);
}

MatchId Draft::add(const Claim& claim, Vertex vertex, PartId end, Amount amount) {
    work_.spend(work_of_a_match);
    const Step& step = plan_[claim.step];
    matches_.push_back(
        {claim.parent, step.index, step.use, step.label, vertex.site, vertex.part, end, amount});
    notes_.push_back({claim.step, 0});
    return matches_.size() - 1;
}

void Draft::occupy(MatchId id) {
    const Match& match = matches_[id];
    bits::Word* record = edit(match.site);
    Load load(atlas_.anatomy(match.site), record + load_at);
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
        if (match.begin == 0)
            for (SiteId site = match.site + 1; site < atlas_.cluster().site(match.site).end; ++site)
                edit_load(site).hold(0, atlas_.anatomy(site).size());
    }
}

void Draft::reopen(std::uint32_t depth) {
    work_.spend(matches_.size());
    forget_loads();
    for (MatchId id = 0; id < matches_.size(); ++id) {
        const Step& step = plan_[step_of(id)];
        if (!step.is_slot() && (step.use != Use::whole || step.whole_ancestors >= depth))
            occupy(id);
    }
}

bits::Word* Draft::edit(SiteId site) {
    if (record_at_[site] == 0) {
        const std::span<const bits::Word> original = base_->load(site).words();
        record_at_[site] = words_.size();
        touched_.push_back(site);
        words_.push_back(0);
        words_.push_back(0);
        words_.insert(words_.end(), original.begin(), original.end());
    }
    bits::Word* record = &words_[record_at_[site]];
    if (open_marks_ > 0) {
        const std::size_t size = record_size(site);
        work_.spend(size / 8);
        saved_words_.insert(saved_words_.end(), record, record + size);
        saved_sites_.push_back(site);
    }
    return record;
}

Draft::Mark Draft::mark() {
    ++open_marks_;
    return {matches_.size(), saved_sites_.size()};
}

void Draft::finish(Mark mark, bool keep) {
    if (!keep) {
        matches_.resize(mark.matches);
        notes_.resize(mark.matches);
        for (; saved_sites_.size() > mark.saved; saved_sites_.pop_back()) {
            const SiteId site = saved_sites_.back();
            const auto saved = saved_words_.end() - record_size(site);
            std::copy(saved, saved_words_.end(), &words_[record_at_[site]]);
            saved_words_.erase(saved, saved_words_.end());
        }
    }
    if (--open_marks_ == 0) {
        saved_words_.clear();
        saved_sites_.clear();
    }
}

} // namespace allot::matching
