#pragma once

#include "tools/cli/submit/attempts.hpp"
#include "tools/cli/submit/dispatcher_link.hpp"
#include "tools/cli/submit/output_file.hpp"
#include "tools/cli/sweep/held_output.hpp"
#include "tools/cli/sweep/progress.hpp"
#include "tools/cli/sweep/task_maker.hpp"
#include "tools/journal/journal.hpp"

namespace allot::cli {

struct SweepSettings {
    std::string output;  ///< the pattern, if any
    std::string journal; ///< empty for none
    bool is_fresh = false;
    std::int64_t retries = 0;
};

/// One run of a sweep: it submits the tasks that have yet to succeed, and takes their outcomes.
class SweepRun {
public:
    /// Takes over the signals, so make it before any thread.
    SweepRun(const TaskFile& file, const TaskOptions& defaults, SweepSettings settings);

    /// Reads the journal, and the options of what is left. False if nothing is. Throws InputError.
    bool prepare();
    /// `server` is the value of --server. Throws Failure.
    void connect(const std::string& server);
    /// Throws InputError for a bad line, before anything runs.
    void run();
    /// Prints the summary, and returns the exit code.
    int finish();

private:
    struct OpenTask {
        TaskLine line;
        wire::Submit order;
        Attempts attempts;
        bool has_started = false;
        std::optional<OutputFile> file;
        std::array<HeldOutput, 2> streams; ///< if it has no file
    };

    void open_journal();
    void check_with_server();
    void submit_more();
    void submit(OpenTask& task);
    void take(wire::Message& news);
    void note_start(OpenTask& task);
    void take_output(OpenTask& task, const wire::Output& output);
    std::string put_output_away(OpenTask& task, bool is_last_attempt);
    void take_refusal(const wire::Refused& refused);
    void take_outcome(const wire::Finished& outcome);
    void note_failure(const TaskLine& line, const std::string& account, bool has_output);
    void stop(int signal);
    std::string output_of(const TaskLine& line) const;

    const TaskFile& file_;
    const SweepSettings settings_;
    events::Loop loop_;
    events::SignalWatch signals_;
    TaskMaker maker_;
    std::optional<journal::TaskJournal> journal_;
    std::optional<DispatcherLink> dispatcher_;
    SweepCounts counts_;
    std::optional<SweepProgress> progress_;

    std::vector<std::uint32_t> to_do_; ///< places in the file
    std::size_t next_ = 0;             ///< among those
    std::map<wire::TaskId, OpenTask> open_;
    std::deque<std::int64_t> unexplained_; ///< the lines whose requests the server is reading
    bool is_running_ = false;
    /// The shortest time limit that the job has no room for any more.
    double too_long_ = std::numeric_limits<double>::infinity();
    std::vector<std::string> failures_;
    int signal_ = 0;
    bool is_server_lost_ = false;
};

} // namespace allot::cli
