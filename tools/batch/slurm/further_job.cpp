#include "tools/batch/slurm/further_job.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/launcher_daemons.hpp"
#include "tools/batch/slurm/discovery.hpp"
#include "tools/process/backoff.hpp"

#include <fmt/core.h>

#include <csignal>
#include <ctime>

namespace allot::batch::slurm {
namespace {

using namespace std::chrono_literals;

/// `cat` echoes this once salloc runs it, which is when the nodes are ready.
constexpr std::string_view greeting = "allot: the nodes are ready";
/// So that a long wait costs the controller little.
constexpr process::Backoff between_polls{500ms, 30s};
constexpr std::chrono::milliseconds patience_with_salloc = 15s;
/// The nodes of a cancelled job are lost within moments of each other, and are reported together.
constexpr std::chrono::milliseconds one_loss = 200ms;

std::string progress_of(const JobRecord& job) {
    std::string text = fmt::format("Slurm job {} is {}", job.id, lower_case(job.state));
    if (job.state == "CONFIGURING")
        return text + " (its nodes are booting)";
    if (job.reason != "None")
        text += fmt::format(" ({})", job.reason);
    if (const double wait = job.start - static_cast<double>(std::time(nullptr)); wait > 0)
        text += fmt::format(", and may start in {}", format_duration(wait));
    return text;
}

class FurtherJob final : public Lease {
public:
    FurtherJob(SlurmParent& parent, const Interrupt& interrupt)
        : parent_(parent), interrupt_(interrupt), slurm_(&interrupt) {}
    FurtherJob(const FurtherJob&) = delete;
    FurtherJob& operator=(const FurtherJob&) = delete;
    ~FurtherJob() override { end(); }

    Grant acquire(const ParentNeed& wanted, const Progress& progress) override {
        need_ = usable(wanted);
        std::optional<Words> command = parent_.salloc_command(need_, false);
        progress("asking Slurm");
        for (process::Backoff pauses = between_polls;;) {
            try {
                wait_for_nodes(command ? *command : parent_.salloc_command(need_, true).value(),
                               progress);
                progress(fmt::format("Slurm job {} has started, and is reporting its nodes", id_));
                return take_nodes();
            } catch (const CommandError& error) {
                const Objection objection = objection_in(error.what());
                const bool was_rejected = id_.empty() && !is_transient(error.what());
                end();
                // A site may grant whole nodes only to those who call them so.
                if (was_rejected && objection == Objection::none && need_.cores == 0 &&
                    std::exchange(command, std::nullopt))
                    continue;
                if (!is_transient(error.what()) &&
                    (objection == Objection::none ||
                     !parent_.learn(objection, error.what(), need_, slurm_)))
                    throw;
                progress(fmt::format("will ask Slurm again: {}", error.what()));
            }
            wait_for_any({}, pauses.next(), &interrupt_);
        }
    }

    Loss wait_for_loss(Timeout timeout) override {
        Loss loss{{}, fmt::format("taken out of Slurm job {}", id_)};
        for (const Interrupt* interrupt = &interrupt_;
             wait_for_any(std::array{losses_->descriptor()}, timeout, interrupt);
             interrupt = nullptr) {
            loss.nodes.merge(losses_->take());
            timeout = one_loss;
        }
        lost_.insert(loss.nodes.begin(), loss.nodes.end());
        return loss;
    }

    std::optional<Grant> keep_only(const Nodes& kept) override {
        Nodes leaving = held_;
        std::erase_if(leaving, [&](const std::string& node) { return kept.contains(node); });
        dismiss(lost_);
        if (!can_shrink())
            return still_held(leaving);
        dismiss(leaving);
        try {
            slurm_.run({"scontrol", "update", "JobId=" + id_, "NodeList=" + hostlist_of(kept)});
        } catch (const CommandError& error) {
            if (is_transient(error.what()))
                throw;
            parent_.may_shrink = false;
            return still_held(leaving);
        }
        held_ = kept;
        return std::nullopt;
    }

private:
    static ParentNeed usable(ParentNeed need) {
        Nodes spent;
        Nodes rest;
        for (const std::string& node : need.candidates)
            (is_barred(node) ? spent : rest).insert(node);
        if (rest.size() < need.least_nodes)
            throw std::runtime_error(fmt::format(
                "Open MPI 5 cannot use a node again that it has lost, which rules out {}; a longer "
                "--linger keeps nodes for their next use",
                hostlist_of(spent)));
        need.candidates = std::move(rest);
        return need;
    }

    /// Slurm miscounts a node that is taken out of an exclusive job, and leaves it unused.
    bool can_shrink() {
        if (!parent_.may_shrink)
            return false;
        if (!is_exclusive_)
            is_exclusive_ = is_exclusive(Record(slurm_.run({"scontrol", "show", "job", id_})));
        return !*is_exclusive_;
    }

    void wait_for_nodes(Words command, const Progress& progress) {
        command.emplace_back("cat");
        salloc_.emplace(command, slurm_.environment(), &interrupt_);
        salloc_->write(fmt::format("{}\n", greeting));
        Words said;
        process::Backoff pauses = between_polls;
        for (std::chrono::milliseconds pause = 0ms; !is_running_;) {
            if (const std::optional<std::string> line = salloc_->read_line(pause)) {
                is_running_ = *line == greeting;
                id_ = job_announced_in(*line).value_or(id_);
                said.push_back(*line);
                pause = 100ms;
                pauses.reset();
            } else if (salloc_->has_ended()) {
                const std::string words = last_words_of("salloc", said);
                throw CommandError(
                    "salloc", id_.empty()
                                  ? words
                                  : fmt::format("job {} ended before it started: {}", id_, words));
            } else {
                look_at_waiting_job(progress);
                pause = pauses.next();
            }
        }
    }

    /// Slurm lets a job wait for ever that its limits will never let start.
    void look_at_waiting_job(const Progress& progress) {
        try {
            const std::optional<JobRecord> job = id_.empty() ? std::nullopt : slurm_.job(id_);
            if (!job)
                return;
            progress(progress_of(*job));
            const Objection objection = objection_in(job->reason);
            if (job->state == "PENDING" && objection != Objection::none &&
                !parent_.learn(objection, job->reason, need_, slurm_))
                throw std::runtime_error(
                    fmt::format("Slurm would never start job {}: {}", id_, job->reason));
        } catch (const CommandError& error) {
            progress(fmt::format("Slurm job {} was submitted; {}", id_, error.what()));
        }
    }

    Grant take_nodes() {
        job_ = slurm_.running(id_).front();
        held_ = {job_.nodes.begin(), job_.nodes.end()};
        shorten(job_);
        if (std::optional<Grant> grant = still_held(held_))
            return std::move(*grant);
        throw std::runtime_error(fmt::format("Slurm job {} has lost its nodes at once", id_));
    }

    void start_workers(const Nodes& nodes) {
        JobRecord some = job_;
        some.nodes.assign(nodes.begin(), nodes.end());
        with_workers_.insert(nodes.begin(), nodes.end());
        BatchJob started = start_in({&some, 1}, slurm_, parent_.workers(), {losses_, true},
                                    {"--further-job-of=" + own_job()}, &interrupt_);
        network_ = std::move(started.network);
        for (HostTopology& host : started.nodes)
            hosts_.insert_or_assign(std::string(host.host), std::move(host));
    }

    /// Those of them that Slurm has not taken away, with workers. Nothing if there are none.
    std::optional<Grant> still_held(Nodes nodes) {
        const JobRecord job = slurm_.running(id_).front();
        held_ = {job.nodes.begin(), job.nodes.end()};
        std::erase_if(nodes,
                      [&](auto& node) { return !held_.contains(node) || lost_.contains(node); });
        if (nodes.empty())
            return std::nullopt;
        Nodes unstarted = nodes;
        std::erase_if(unstarted, [this](auto& node) { return with_workers_.contains(node); });
        if (!unstarted.empty())
            start_workers(unstarted);
        std::vector<HostTopology> hosts;
        for (const std::string& name : job.nodes)
            if (nodes.contains(name))
                hosts.push_back(hosts_.at(name));
        return Grant{nodes, cluster_file_of(hosts, 0, network_), job.end};
    }

    /// A job that had to wait would run past the first, which misleads Slurm's backfill.
    void shorten(const JobRecord& job) const {
        const std::optional<std::int64_t> minutes = parent_.minutes_left_at(job.start);
        try {
            if (minutes && job.start + static_cast<double>(*minutes) * 60 < job.end)
                slurm_.run(
                    {"scontrol", "update", "JobId=" + id_, fmt::format("TimeLimit={}", *minutes)});
        } catch (const CommandError&) {
            return; // a site may forbid this, and the job ends with the first all the same
        }
    }

    void dismiss(Nodes nodes) {
        std::erase_if(nodes, [this](auto& node) { return with_workers_.erase(node) == 0; });
        let_daemons_report(nodes);
        parent_.workers().dismiss(nodes);
    }

    void end() noexcept {
        try {
            dismiss(with_workers_);
            if (salloc_ && !salloc_->has_ended())
                salloc_->finish(is_running_ ? 0 : SIGTERM, patience_with_salloc);
        } catch (const std::exception&) {
            // What follows ends the job too.
        }
        if (salloc_)
            parent_.canceller().cancel(id_);
        salloc_.reset();
        losses_->take();
        id_.clear();
        is_running_ = false;
    }

    SlurmParent& parent_;
    const Interrupt& interrupt_;
    const Commands slurm_;
    std::optional<Subprocess> salloc_;
    std::string id_;
    bool is_running_ = false;
    std::optional<bool> is_exclusive_; ///< once Slurm has been asked
    ParentNeed need_;
    JobRecord job_; ///< as it started
    Nodes held_;
    Nodes with_workers_;
    Nodes lost_; ///< whose workers are
    std::map<std::string, HostTopology> hosts_;
    std::vector<NetworkLink> network_;
    const std::shared_ptr<WorkerLosses> losses_ = std::make_shared<WorkerLosses>();
};

} // namespace

std::unique_ptr<Lease> further_job(SlurmParent& parent, const Interrupt& interrupt) {
    return std::make_unique<FurtherJob>(parent, interrupt);
}

} // namespace allot::batch::slurm
