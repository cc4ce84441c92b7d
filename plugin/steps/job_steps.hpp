#pragma once

#include "matcher/write/slots.hpp"
#include "plugin/ledger/ledger.hpp"

#include <map>
#include <set>
#include <string>
#include <utility>

namespace allot::plugin {

/// An ephemeral allocation of this name holds the cores that a job was launched on.
inline constexpr std::string_view launch_name = "allot.launch";
/// The slots that a launcher's own ranks run on. No job step gets them.
inline constexpr std::string_view launch_label = "launch";

/// Processes that somebody has started on slots of an allocation, one rank on each.
struct JobStep {
    struct Rank {
        SlotKey slot;
        std::string node;
        HostResources resources;
        /// Who must end it when told to, and with whom it ends. After a restart that is nobody,
        /// with an empty namespace, until somebody takes it over.
        Requester runner;
        bool is_stopping = false;
    };

    /// What a request keeps of its wait, should its step never start.
    struct Turn {
        Time since = 0;
        Time key = 0;
        std::uint64_t arrival = 0;
    };

    StepNumber number = 0;
    Number allocation = 0;
    Requester starter;
    std::string command;
    Time start = 0;
    bool releases = false;              ///< the allocation was made for this step, and ends with it
    std::map<std::int64_t, Rank> ranks; ///< those that have not ended
    std::optional<Turn> turn;           ///< of the request that it was granted to
};

/// What runs on which slot. It starts and ends no process.
class JobSteps {
public:
    /// Some ranks of a step that have one runner.
    struct Ranks {
        StepNumber step = 0;
        Requester runner;
        IdSet ranks;
    };

    /// With `journaled` it notes which steps change, so that they can be saved.
    JobSteps(const Ledger& ledger, const Snapshot& saved, bool journaled);

    /// The slots with a CPU on which nothing runs. An empty label stands for any.
    std::vector<Slot> idle_slots(const Cluster& cluster, const Allocation& allocation,
                                 const std::string& label) const;
    /// Those of its ranks that still run, in their order.
    static std::vector<Slot> slots_of(const Cluster& cluster, const Allocation& allocation,
                                      const JobStep& step);
    /// The slots must be idle. They get their ranks in order.
    const JobStep& start(const Cluster& cluster, JobStep step, std::span<const Slot> slots);
    /// No ranks means all. The step ends with its last rank.
    void end(StepNumber number, const IdSet& ranks = {});

    void set_runner(const Ranks& ranks);

    /// The ranks that run on something that `kept` lacks.
    std::vector<Ranks> outside(const Cluster& cluster, Number allocation,
                               const Holding& kept) const;
    /// No rank means the whole namespace.
    std::vector<Ranks> run_by(const std::string& nspace, std::optional<std::uint32_t> rank) const;
    /// Marks the ranks as told to stop, and returns those that had not been.
    IdSet mark_stopping(const Ranks& ranks);

    /// Only the first call for a step gives it, so that no two requests have one place.
    std::optional<JobStep::Turn> take_turn(StepNumber step) {
        return std::exchange(steps_.at(step).turn, {});
    }

    const JobStep* find(StepNumber number) const;
    std::vector<const JobStep*> all() const;
    bool any_on(Number allocation) const;
    std::vector<const JobStep*> on(Number allocation) const;
    /// The ranks that nobody has taken over since the restart.
    std::vector<Ranks> unclaimed() const { return run_by("", std::nullopt); }

    bool has_changes() const { return !changed_.empty(); }
    /// Adds the steps that have changed since the last save that was confirmed.
    void begin_save(Changes& changes);
    void confirm_save();
    void postpone_save() { changed_.merge(saving_); }
    /// Ends the steps that have never been saved. Their starters have been refused.
    void undo_unsaved();

private:
    const JobStep& insert(JobStep step);
    void note_change(StepNumber step);
    void count_runner(const Requester& runner, StepNumber step, int change);

    StepNumber last_;
    StepNumber last_saved_ = last_;
    StepNumber last_saving_ = last_;
    bool is_journaled_;
    std::set<StepNumber> changed_;
    std::set<StepNumber> saving_;
    std::map<StepNumber, JobStep> steps_;
    std::set<std::pair<Number, StepNumber>> by_allocation_;
    /// How many ranks of each step each namespace runs.
    std::map<std::pair<std::string, StepNumber>, std::int64_t> runners_;
    std::set<std::pair<Number, SlotKey>> busy_;
};

} // namespace allot::plugin
