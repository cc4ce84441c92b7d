#include "tools/parent/further_job.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/launcher_daemons.hpp"

#include <fmt/core.h>

#include <csignal>
#include <ctime>

namespace allot::parent {
namespace {

using namespace std::chrono_literals;

/// `cat` echoes this once salloc runs it, which is when the nodes are ready.
constexpr std::string_view greeting = "allot: the nodes are ready";
constexpr std::chrono::milliseconds first_pause = 500ms;
constexpr std::chrono::milliseconds longest_pause = 30s;
constexpr std::chrono::milliseconds patience_with_salloc = 15s;
/// The nodes of a cancelled job are lost within moments of each other, and are reported together.
constexpr std::chrono::milliseconds one_loss = 200ms;

/// Pauses double, so that a long wait costs the controller little.
std::chrono::milliseconds longer(std::chrono::milliseconds pause) {
    return std::clamp(2 * pause, first_pause, longest_pause);
}

std::string progress_of(const batch::SlurmJob& job) {
    std::string text = fmt::format("Slurm job {} is {}", job.id, lower_case(job.state));
    if (job.reason != "None")
        text += fmt::format(" ({})", job.reason);
    if (const double wait = job.start - static_cast<double>(std::time(nullptr)); wait > 0)
        text += fmt::format(", and may start in {}", format_duration(wait));
    return text;
}

class FurtherJob final : public Lease {
public:
    FurtherJob(const SlurmParent& parent, const batch::Interrupt& interrupt)
        : parent_(parent), interrupt_(interrupt), slurm_(&interrupt) {}
    FurtherJob(const FurtherJob&) = delete;
    FurtherJob& operator=(const FurtherJob&) = delete;
    ~FurtherJob() override { end(); }

    Grant acquire(std::size_t count, const Nodes& candidates, const Progress& progress) override {
        for (std::chrono::milliseconds pause = first_pause;; pause = longer(pause)) {
            try {
                progress("asking Slurm");
                wait_for_nodes(count, usable(count, candidates), progress);
                progress(fmt::format("Slurm job {} has started, and is reporting its nodes", id_));
                return take_nodes();
            } catch (const batch::CommandError& error) {
                if (!batch::is_transient(error.what()))
                    throw;
                progress(fmt::format("will ask Slurm again: {}", error.what()));
                end();
            }
            batch::wait_for_any({}, pause, &interrupt_);
        }
    }

    Loss wait_for_loss(batch::Timeout timeout) override {
        Loss loss{{}, fmt::format("taken out of Slurm job {}", id_)};
        for (const batch::Interrupt* interrupt = &interrupt_;
             batch::wait_for_any(std::array{losses_->descriptor()}, timeout, interrupt);
             interrupt = nullptr) {
            loss.nodes.merge(losses_->take());
            timeout = one_loss;
        }
        return loss;
    }

    void keep_only(const Nodes& kept) override {
        dismiss_all_but(kept);
        slurm_.run({"scontrol", "update", "JobId=" + id_, "NodeList=" + hostlist_of(kept)});
    }

private:
    static Nodes usable(std::size_t count, const Nodes& candidates) {
        Nodes spent;
        Nodes rest;
        for (const std::string& node : candidates)
            (batch::is_barred(node) ? spent : rest).insert(node);
        if (rest.size() < count)
            throw std::runtime_error(fmt::format(
                "Open MPI 5 cannot use a node again that it has lost, which rules out {}; a longer "
                "--linger keeps nodes for their next use",
                hostlist_of(spent)));
        return rest;
    }

    void wait_for_nodes(std::size_t count, const Nodes& candidates, const Progress& progress) {
        batch::Words command = parent_.salloc_command(count, candidates);
        command.emplace_back("cat");
        salloc_.emplace(command, slurm_.environment(), &interrupt_);
        salloc_->write(fmt::format("{}\n", greeting));
        std::string last_line;
        for (std::chrono::milliseconds pause = 0ms; !is_running_;) {
            if (const std::optional<std::string> line = salloc_->read_line(pause)) {
                is_running_ = *line == greeting;
                id_ = batch::job_announced_in(*line).value_or(id_);
                last_line = *line;
                pause = 100ms;
            } else if (salloc_->has_ended()) {
                throw batch::CommandError(
                    "salloc", id_.empty() ? last_line
                                          : fmt::format("job {} ended before it started: {}", id_,
                                                        last_line));
            } else {
                report(progress);
                pause = longer(pause);
            }
        }
    }

    void report(const Progress& progress) const {
        try {
            if (const auto job = id_.empty() ? std::nullopt : slurm_.job(id_))
                progress(progress_of(*job));
        } catch (const batch::CommandError& error) {
            progress(fmt::format("Slurm job {} was submitted; {}", id_, error.what()));
        }
    }

    Grant take_nodes() {
        const std::optional<batch::SlurmJob> job = slurm_.job(id_);
        if (!job || job->state != "RUNNING")
            throw std::runtime_error(fmt::format("Slurm job {} ended at once", id_));
        batch::WorkerLaunch launch = batch::launch_by_srun(id_, job->nodes);
        launch.command.push_back("--further-job-of=" + parent_.first_job());
        nodes_ = {job->nodes.begin(), job->nodes.end()};
        batch::NodeReports reports = parent_.hub().start_workers(
            std::move(launch), {.losses = losses_, .is_borrower = true}, &interrupt_);
        shorten(*job);
        return {nodes_, cluster_file_of(slurm_.held_by(*job, reports, parent_.partition())),
                job->end};
    }

    /// A job that had to wait would run past the first, which misleads Slurm's backfill.
    void shorten(const batch::SlurmJob& job) const {
        const std::optional<std::int64_t> minutes = parent_.minutes_left_at(job.start);
        try {
            if (minutes && job.start + static_cast<double>(*minutes) * 60 < job.end)
                slurm_.run(
                    {"scontrol", "update", "JobId=" + id_, fmt::format("TimeLimit={}", *minutes)});
        } catch (const batch::CommandError&) {
            return; // a site may forbid this, and the job ends with the first all the same
        }
    }

    void dismiss_all_but(const Nodes& kept) {
        Nodes leaving = std::exchange(nodes_, kept);
        std::erase_if(leaving, [&](const std::string& node) { return kept.contains(node); });
        batch::excuse_daemons_on(leaving);
        parent_.hub().dismiss(leaving);
    }

    void end() noexcept {
        try {
            dismiss_all_but({});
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

    const SlurmParent& parent_;
    const batch::Interrupt& interrupt_;
    const batch::Slurm slurm_;
    std::optional<batch::Subprocess> salloc_;
    std::string id_;
    bool is_running_ = false;
    Nodes nodes_; ///< that have its workers
    const std::shared_ptr<dispatch::WorkerLosses> losses_ =
        std::make_shared<dispatch::WorkerLosses>();
};

} // namespace

std::unique_ptr<Lease> further_job(const SlurmParent& parent, const batch::Interrupt& interrupt) {
    return std::make_unique<FurtherJob>(parent, interrupt);
}

} // namespace allot::parent
