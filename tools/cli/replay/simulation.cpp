#include "tools/cli/replay/simulation.hpp"

#include "include/allot.h"
#include "plugin/schedule/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

namespace allot::cli {
namespace {

using namespace plugin;

const Requester user{"replay"};

Jobspec jobspec_of(const std::string& type, Count count) {
    return {{{.type = type, .count = std::move(count)}}};
}

class Simulation final : Listener {
public:
    Simulation(const Trace& trace, Configuration configuration, Settings settings,
               double elastic_share)
        : trace_(trace), elastic_share_(elastic_share),
          scheduler_(std::move(configuration), std::move(settings), *this, 0) {
        const Totals capacity = scheduler_.ledger().calendar().capacity();
        replay_.jobs.resize(trace.jobs.size());
        replay_.cores = capacity.cores;
        cores_per_node_ = std::max<Amount>(capacity.cores / std::max<Amount>(capacity.nodes, 1), 1);
    }

    /// Of the events of one second, ends come before submissions.
    Replay run(const std::function<void(std::size_t)>& progress) {
        for (std::size_t next = 0;;) {
            const Time arrival = next < trace_.jobs.size() ? trace_.jobs[next].submit : never;
            const Time end = ends_.empty() ? never : ends_.begin()->first;
            // A deadline that is already past means "at once".
            const Time now = std::min({arrival, end, scheduler_.next_deadline()});
            if (now == never)
                return std::move(replay_);
            scheduler_.tick(now);
            if (end == now)
                finish(ends_.begin()->second);
            else if (arrival == now) {
                submit(next);
                progress(++next);
            }
            catch_up();
            take_sample();
        }
    }

private:
    struct Running {
        std::size_t job = 0;
        double speed = 1; ///< logged seconds of work in one second
        double work_left = 0;
        Time since = 0;
        std::int64_t cores = 0;
    };

    std::int64_t nodes_of(const LoggedJob& job) const {
        return (job.cores + cores_per_node_ - 1) / cores_per_node_;
    }

    /// The ticket is the job's index, from 1. Releases and extensions have later ones.
    void submit(std::size_t index) {
        const LoggedJob& job = trace_.jobs[index];
        AllocRequest request{.jobspec = jobspec_of("core", Count::exactly(job.cores)),
                             .duration = job.limit};
        if (const std::int64_t nodes = nodes_of(job);
            nodes > 1 && job.cores <= replay_.cores && (elastic_due_ += elastic_share_) >= 1) {
            --elastic_due_;
            const std::int64_t least = (nodes + 1) / 2;
            request.jobspec = jobspec_of("node", {least, nodes});
            request.duration *= double(nodes) / double(least);
            request.elastic = replay_.jobs[index].is_elastic = true;
        }
        scheduler_.submit({index + 1, user, std::move(request)});
    }

    void change(Directive directive, Number number, std::optional<Jobspec> more = {}) {
        scheduler_.submit({++last_ticket_,
                           user,
                           {.directive = directive,
                            .allocation_id = std::to_string(number),
                            .jobspec = std::move(more),
                            .immediate = true}});
    }

    void finish(Number number) {
        ends_.erase(ends_.begin());
        in_use_ -= running_.extract(number).mapped().cores;
        if (scheduler_.ledger().find(number)) // At its limit, it has expired already.
            change(Directive::release, number);
    }

    /// Does what the plugin's threads and the elastic jobs would.
    void catch_up() {
        WaitQueue& queue = scheduler_.queue();
        for (;;) {
            if (scheduler_.has_backfill()) {
                scheduler_.backfill();
            } else if (queue.has_search()) {
                BackgroundSearch search = queue.take_search();
                search.run();
                queue.finish(std::move(search));
            } else if (!offers_.empty()) {
                const auto [number, nodes] = offers_.back();
                offers_.pop_back();
                change(Directive::extend, number, jobspec_of("node", {1, nodes}));
                resized_.insert(number);
            } else {
                break;
            }
        }
        for (const Number number : std::exchange(resized_, {}))
            if (const Allocation* allocation = scheduler_.ledger().find(number);
                allocation && running_.contains(number))
                set_speed(*allocation);
    }

    void set_speed(const Allocation& allocation) {
        const Time now = scheduler_.now();
        Running& running = running_.at(allocation.terms.number);
        Replay::JobOutcome& job = replay_.jobs[running.job];
        const Size size = allocation.holding.size();
        running.work_left -= (now - std::exchange(running.since, now)) * running.speed;
        if (job.is_elastic)
            running.speed = double(size.nodes) / double(nodes_of(trace_.jobs[running.job]));
        in_use_ += size.cores - std::exchange(running.cores, size.cores);
        ends_.erase({job.end, allocation.terms.number});
        job.end = now + std::max(running.work_left, 0.0) / running.speed;
        ends_.emplace(job.end, allocation.terms.number);
    }

    void take_sample() {
        const Replay::Sample sample{scheduler_.now(), in_use_,
                                    std::ssize(scheduler_.waiters().all())};
        if (!replay_.samples.empty() && replay_.samples.back().time == sample.time)
            replay_.samples.pop_back();
        replay_.samples.push_back(sample);
    }

    void answer(const Answer& answer) override {
        if (answer.pending.directive() != Directive::create || !answer.allocation)
            return;
        const std::size_t index = answer.pending.ticket - 1;
        replay_.jobs[index].start = scheduler_.now();
        running_[answer.pending.number] = {
            .job = index, .work_left = trace_.jobs[index].run, .since = scheduler_.now()};
        set_speed(*answer.allocation);
    }

    void notify(const Notice& notice) override {
        if (notice.code == ALLOT_EVENT_OFFER)
            offers_.emplace_back(notice.number, notice.node_count);
        if (notice.code == ALLOT_EVENT_NODES_LOST)
            resized_.insert(notice.number);
    }

    void expire(const Cluster&, const Allocation&) override {}
    void log(Severity, std::string) override {}

    const Trace& trace_;
    const double elastic_share_;
    double elastic_due_ = 0;
    Amount cores_per_node_ = 1;
    Ticket last_ticket_ = trace_.jobs.size();
    Replay replay_;
    std::unordered_map<Number, Running> running_;
    std::set<std::pair<Time, Number>> ends_;
    std::int64_t in_use_ = 0;
    std::vector<std::pair<Number, std::int64_t>> offers_;
    std::set<Number> resized_;
    Scheduler scheduler_;
};

} // namespace

Replay simulate(const Trace& trace, Configuration configuration, Settings settings,
                double elastic_share, const std::function<void(std::size_t)>& progress) {
    configuration.expiration = never;
    settings.grace = 0;
    settings.max_waiting = std::ssize(trace.jobs);
    settings.max_waiting_bytes = SIZE_MAX;
    return Simulation(trace, std::move(configuration), std::move(settings), elastic_share)
        .run(progress);
}

} // namespace allot::cli
