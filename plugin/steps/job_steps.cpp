#include "plugin/steps/job_steps.hpp"

#include "matcher/text/hostname.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

SlotKey key_of(const Cluster& cluster, const Slot& slot) {
    const auto first = [](const IdSet& ids) { return ids.empty() ? -1 : ids.ranges()[0].first; };
    return {slot.key, canonical_host_name(short_host_name(cluster.location(slot.location).name)),
            first(slot.resources.cores), first(slot.resources.threads)};
}

/// Whether a slot that had `before` has lost nothing that a process on it may be using.
bool has_all(const HostResources& now, const HostResources& before) {
    return now.cpus() == before.cpus() && now.gpus == before.gpus && now.memory >= before.memory &&
           now.storage >= before.storage;
}

/// Appends the ranks of the step that pass the test, by runner.
template <class Test>
void add_ranks(const JobStep& step, std::vector<JobSteps::Ranks>& found, Test test) {
    std::map<std::pair<std::string, std::uint32_t>, JobSteps::Ranks> by_runner;
    for (const auto& [number, rank] : step.ranks)
        if (test(rank))
            by_runner
                .try_emplace({rank.runner.nspace, rank.runner.rank},
                             JobSteps::Ranks{step.number, rank.runner})
                .first->second.ranks.add(number);
    for (auto& [runner, ranks] : by_runner)
        found.push_back(std::move(ranks));
}

/// The numbers of those of `ranks` that the step still has, or of all if `ranks` is empty.
std::vector<std::int64_t> still_running(const JobStep& step, const IdSet& ranks) {
    const std::vector<IdSet::Range> all{{0, step.ranks.rbegin()->first}};
    std::vector<std::int64_t> numbers;
    for (const IdSet::Range& range : ranks.empty() ? all : ranks.ranges())
        for (auto rank = step.ranks.lower_bound(range.first);
             rank != step.ranks.end() && rank->first <= range.last; ++rank)
            numbers.push_back(rank->first);
    return numbers;
}

std::map<SlotKey, Slot> slots_by_key(const Cluster& cluster, const Holding& holding) {
    std::map<SlotKey, Slot> slots;
    for (const Slot& slot : holding.slots(cluster))
        slots.emplace(key_of(cluster, slot), slot);
    return slots;
}

SavedStep saved_form(const JobStep& step, bool with_slots) {
    SavedStep saved{step.number,  step.allocation, step.starter,
                    step.command, step.start,      step.releases};
    for (const auto& [number, rank] : step.ranks) {
        saved.ranks.add(number);
        if (with_slots)
            saved.slots[number] = rank.slot;
    }
    return saved;
}

} // namespace

JobSteps::JobSteps(const Ledger& ledger, const Snapshot& saved, bool journaled)
    : last_(saved.counters.last_step), is_journaled_(journaled) {
    const Cluster& cluster = ledger.cluster();
    std::map<Number, std::map<SlotKey, Slot>> slots_of;
    for (const auto& [number, one] : saved.steps) {
        const auto [slots, is_new] = slots_of.try_emplace(one.allocation);
        if (const Allocation* allocation = ledger.find(one.allocation); allocation && is_new)
            slots->second = slots_by_key(cluster, allocation->holding);
        JobStep step{number, one.allocation, one.starter, one.command, one.start, one.releases};
        for (const auto& [rank, key] : one.slots) {
            // There is nobody to tell, until a runner takes it over.
            JobStep::Rank& restored = step.ranks[rank] = {key, key.host, {}, {}, true};
            if (const auto slot = slots->second.find(key); slot != slots->second.end()) {
                restored.node = cluster.location(slot->second.location).name;
                restored.resources = slot->second.resources;
            }
        }
        insert(std::move(step));
    }
}

std::vector<Slot> JobSteps::idle_slots(const Cluster& cluster, const Allocation& allocation,
                                       const std::string& label) const {
    const Terms& terms = allocation.terms;
    std::vector<Slot> slots = allocation.holding.slots(cluster);
    std::erase_if(slots, [&](const Slot& slot) {
        return slot.resources.cpus().empty() || (!label.empty() && slot.label != label) ||
               (terms.launch && slot.label == launch_label) ||
               busy_.contains({terms.number, key_of(cluster, slot)});
    });
    return slots;
}

std::vector<Slot> JobSteps::slots_of(const Cluster& cluster, const Allocation& allocation,
                                     const JobStep& step) {
    const std::map<SlotKey, Slot> held = slots_by_key(cluster, allocation.holding);
    std::vector<Slot> slots;
    for (const auto& [number, rank] : step.ranks)
        if (const auto slot = held.find(rank.slot); slot != held.end())
            slots.push_back(slot->second);
    return slots;
}

const JobStep& JobSteps::start(const Cluster& cluster, JobStep step, std::span<const Slot> slots) {
    step.number = ++last_;
    for (std::int64_t rank = 0; const Slot& slot : slots)
        step.ranks[rank++] = {key_of(cluster, slot), cluster.location(slot.location).name,
                              slot.resources, step.starter};
    note_change(step.number);
    return insert(std::move(step));
}

const JobStep& JobSteps::insert(JobStep step) {
    for (const auto& [number, rank] : step.ranks) {
        count_runner(rank.runner, step.number, 1);
        busy_.emplace(step.allocation, rank.slot);
    }
    by_allocation_.emplace(step.allocation, step.number);
    JobStep& added = steps_[step.number];
    return added = std::move(step);
}

void JobSteps::end(StepNumber number, const IdSet& ranks) {
    JobStep& step = steps_.at(number);
    note_change(number);
    for (const std::int64_t rank : still_running(step, ranks)) {
        busy_.erase({step.allocation, step.ranks[rank].slot});
        count_runner(step.ranks[rank].runner, number, -1);
        step.ranks.erase(rank);
    }
    if (!step.ranks.empty())
        return;
    by_allocation_.erase({step.allocation, number});
    steps_.erase(number);
}

void JobSteps::set_runner(const Ranks& ranks) {
    JobStep& step = steps_.at(ranks.step);
    for (const std::int64_t number : still_running(step, ranks.ranks)) {
        JobStep::Rank& rank = step.ranks[number];
        count_runner(std::exchange(rank.runner, ranks.runner), step.number, -1);
        count_runner(rank.runner, step.number, 1);
        rank.is_stopping = false;
    }
}

void JobSteps::count_runner(const Requester& runner, StepNumber step, int change) {
    const auto entry = runners_.try_emplace({runner.nspace, step}).first;
    if ((entry->second += change) == 0)
        runners_.erase(entry);
}

std::vector<JobSteps::Ranks> JobSteps::outside(const Cluster& cluster, Number allocation,
                                               const Holding& kept) const {
    std::vector<Ranks> found;
    if (!any_on(allocation))
        return found;
    const std::map<SlotKey, Slot> slots = slots_by_key(cluster, kept);
    for (const JobStep* step : on(allocation))
        add_ranks(*step, found, [&](const JobStep::Rank& rank) {
            const auto slot = slots.find(rank.slot);
            return slot == slots.end() || !has_all(slot->second.resources, rank.resources);
        });
    return found;
}

std::vector<JobSteps::Ranks> JobSteps::run_by(const std::string& nspace,
                                              std::optional<std::uint32_t> rank) const {
    std::vector<Ranks> found;
    for (auto entry = runners_.lower_bound({nspace, 0});
         entry != runners_.end() && entry->first.first == nspace; ++entry)
        add_ranks(steps_.at(entry->first.second), found, [&](const JobStep::Rank& one) {
            return one.runner.nspace == nspace && (!rank || one.runner.rank == *rank);
        });
    return found;
}

IdSet JobSteps::mark_stopping(const Ranks& ranks) {
    JobStep& step = steps_.at(ranks.step);
    IdSet newly;
    for (const std::int64_t number : still_running(step, ranks.ranks))
        if (!std::exchange(step.ranks[number].is_stopping, true))
            newly.add(number);
    return newly;
}

const JobStep* JobSteps::find(StepNumber number) const {
    const auto found = steps_.find(number);
    return found == steps_.end() ? nullptr : &found->second;
}

std::vector<const JobStep*> JobSteps::all() const {
    std::vector<const JobStep*> found;
    found.reserve(steps_.size());
    for (const auto& [number, step] : steps_)
        found.push_back(&step);
    return found;
}

bool JobSteps::any_on(Number allocation) const {
    const auto first = by_allocation_.lower_bound({allocation, 0});
    return first != by_allocation_.end() && first->first == allocation;
}

std::vector<const JobStep*> JobSteps::on(Number allocation) const {
    std::vector<const JobStep*> found;
    for (auto entry = by_allocation_.lower_bound({allocation, 0});
         entry != by_allocation_.end() && entry->first == allocation; ++entry)
        found.push_back(&steps_.at(entry->second));
    return found;
}

void JobSteps::note_change(StepNumber step) {
    if (is_journaled_)
        changed_.insert(step);
}

void JobSteps::begin_save(Changes& changes) {
    saving_.merge(std::exchange(changed_, {}));
    changes.counters.last_step = last_saving_ = last_;
    for (const StepNumber number : saving_)
        if (const JobStep* step = find(number))
            changes.steps[number] = saved_form(*step, number > last_saved_);
        else if (number <= last_saved_)
            changes.steps[number] = std::nullopt;
}

void JobSteps::confirm_save() {
    saving_.clear();
    last_saved_ = last_saving_;
}

void JobSteps::undo_unsaved() {
    postpone_save();
    while (!steps_.empty() && steps_.rbegin()->first > last_saved_)
        end(steps_.rbegin()->first);
}

} // namespace allot::plugin
