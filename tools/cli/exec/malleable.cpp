#include "tools/cli/exec/malleable.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/launcher_daemons.hpp"
#include "tools/batch/temporary_folder.hpp"
#include "tools/mpi/launcher.hpp"
#include "tools/mpi/spawn.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace allot::cli {
namespace {

using process::Words;

/// Ranks that have started together. Those of a spawn can leave, but only together.
struct Group {
    wire::TaskId task = 0;
    Words nodes; ///< of each rank
};

/// What a run has left for the next.
struct SavedState {
    SavedState(const std::string& parent, std::int64_t all, std::int64_t kept)
        : folder(parent + "/.allot-state-"), ranks(all), ranks_kept(kept) {}

    batch::TemporaryFolder folder;
    std::int64_t ranks;
    std::int64_t ranks_kept; ///< the first so many have all the data that the program moves itself
};

void add_variable(wire::Submit& task, const std::string& entry) {
    for (wire::RankProgram& program : task.programs)
        program.variables.push_back(entry);
}

class MalleableProgram final : public ResizeMethod {
public:
    MalleableProgram(Context context, MalleableOptions options)
        : ResizeMethod(context), options_(std::move(options)),
          release_due_(foreground_.loop(), [this] { release(); }) {}

    void prepare(wire::Submit& step) override {
        step.options.has_channel = step.launches_one_rank = true;
        if (saved_)
            add_variable(step, fmt::format("ALLOT_MPI_STATE={} {} {}", saved_->ranks,
                                           saved_->ranks_kept, saved_->folder.path()));
    }

    void take(wire::Message& message) override {
        wire::handle(
            message, [&](wire::Started& started) { note_start(started); },
            [&](wire::Output& output) {
                if (output.stream == wire::Stream::result)
                    read(output.data);
            },
            [&](wire::Refused& end) { note_end(end.task); },
            [&](wire::Withdrawn& end) { note_end(end.task); },
            [&](wire::Finished& end) { note_end(end.task); });
    }

    void note_change() override {
        if (phase_ != Phase::steady || nodes_.is_changing())
            return;
        began_ = Clock::now();
        const std::int64_t staying = ranks_on_staying_nodes();
        const bool must_shrink = staying < ranks();
        if (!must_shrink && !nodes_.leaving().empty())
            nodes_.release_leaving();
        else if (must_shrink && !nodes_.is_being_replaced() && can_shrink_in_place(staying))
            shrink(staying);
        else if (must_shrink || nodes_.is_being_replaced())
            relaunch(staying);
        else if (nodes_.count() > nodes_in_use())
            spawns_ == mpi::Family::none ? relaunch(staying) : ask_for_ranks();
    }

    Ending judge(const wire::Finished& outcome) override {
        const Phase last = std::exchange(phase_, Phase::starting);
        groups_.clear();
        unread_.clear();
        saving_.reset();
        release_due_.cancel();
        // Whatever has befallen the ranks since, their state is whole.
        if (last == Phase::saved)
            return Ending::to_be_continued;
        if (last != Phase::spawning || outcome.exit_code() == 0 || outcome.is_lost)
            return Ending::final;
        options_.never_spawns = true;
        return Ending::mishap;
    }

private:
    /// The program has one order at a time.
    enum class Phase : std::uint8_t { starting, steady, spawning, shrinking, saving, saved };

    std::int64_t ranks() const {
        std::int64_t sum = 0;
        for (const Group& group : groups_)
            sum += std::ssize(group.nodes);
        return sum;
    }

    std::int64_t ranks_on_staying_nodes() const {
        std::int64_t sum = 0;
        for (const Group& group : groups_)
            sum += std::ranges::count_if(
                group.nodes, [this](auto& node) { return !nodes_.leaving().contains(node); });
        return sum;
    }

    std::int64_t nodes_in_use() const {
        std::set<std::string_view> nodes;
        for (const Group& group : groups_)
            nodes.insert(group.nodes.begin(), group.nodes.end());
        return std::ssize(nodes);
    }

    /// Only if the ranks that must go are those of the last spawns, so that the others keep their
    /// numbers.
    bool can_shrink_in_place(std::int64_t staying) const {
        const auto leaves = [this](auto& node) { return nodes_.leaving().contains(node); };
        std::int64_t left = ranks();
        for (auto group = groups_.rbegin();
             group->task != 0 && std::ranges::all_of(group->nodes, leaves); ++group)
            left -= std::ssize(group->nodes);
        return left == staying && nodes_.can_run_without_leaving();
    }

    void order(Phase phase, const std::string& line) {
        phase_ = phase;
        foreground_.send(wire::Input{.data = line + '\n', .is_for_channel = true});
    }

    void shrink(std::int64_t size) {
        while (ranks() > size) {
            departing_.insert(groups_.back().task);
            departed_nodes_.insert(groups_.back().nodes.begin(), groups_.back().nodes.end());
            groups_.pop_back();
        }
        order(Phase::shrinking, fmt::format("shrink\t{}", size));
    }

    void relaunch(std::int64_t staying) {
        if (!can_relaunch_)
            return;
        // If all its nodes go, it comes back on one at the least.
        const std::int64_t kept =
            staying > 0 ? staying : mpi::ranks_by_node(groups_.front().nodes).front().second;
        try {
            saving_ = std::make_unique<SavedState>(options_.state_folder, ranks(), kept);
            order(Phase::saving, fmt::format("relaunch\t{}\t{}", kept, saving_->folder.path()));
        } catch (const std::system_error& error) {
            give_up_relaunching(error.what());
        }
    }

    void give_up_relaunching(const std::string& why) {
        fmt::print(stderr, "allot exec: it keeps its nodes, since it cannot be relaunched: {}\n",
                   without_controls(why));
        can_relaunch_ = false;
        saving_.reset();
        phase_ = Phase::steady;
        nodes_.stop_growing(nodes_in_use());
    }

    void ask_for_ranks() {
        wire::Submit task = step_;
        task.launcher = {mpi::spawning_program};
        task.options.has_channel = false;
        add_variable(task, "ALLOT_MPI_SPAWNED=1");
        phase_ = Phase::spawning;
        joining_ = foreground_.add_ranks(std::move(task));
    }

    void note_start(const wire::Started& started) {
        groups_.push_back({started.task, started.nodes});
        if (started.task == 0)
            return;
        const Words& command = started.to_spawn;
        order(Phase::spawning,
              fmt::format("spawn\t{}\t{}\t{}", command.front(),
                          joined(std::span(command).subspan(1), " "),
                          joined(mpi::commands_for_spawn(spawns_, started.nodes), "\t")));
    }

    void note_end(wire::TaskId task) {
        if (task == 0) {
            // The program has finished before it came to spawn them.
            if (const auto unwanted = std::exchange(joining_, 0))
                foreground_.send(wire::StopTask{unwanted});
            departing_.clear();
            departed_nodes_.clear();
            if (phase_ == Phase::steady)
                phase_ = Phase::starting;
        } else if (task == joining_ && groups_.back().task != task) {
            joining_ = 0; // their node has failed, and will be reported as lost
            phase_ = Phase::steady;
        } else if (departing_.erase(task) > 0 && departing_.empty()) {
            release_due_.set(batch::time_for_daemon_to_report);
        }
    }

    void release() {
        phase_ = Phase::steady;
        nodes_.release(std::exchange(departed_nodes_, {}));
    }

    void read(const std::string& data) {
        unread_ += data;
        for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
            const std::string line = unread_.substr(0, end);
            unread_.erase(0, end + 1);
            obey(line);
        }
    }

    void obey(std::string_view line) {
        const std::string_view word = take_until(line, '\t');
        if (word == "hello") {
            take_until(line, '\t'); // the protocol has only one version so far
            spawns_ = options_.never_spawns
                          ? mpi::Family::none
                          : mpi::family_that_spawns(line, step_.launcher, ranks());
            phase_ = saved_ ? Phase::starting : Phase::steady;
        } else if (word == "want") {
            const std::int64_t least = to_integer(take_until(line, '\t')).value_or(0);
            if (const auto most = to_integer(line); least >= 1 && most >= least && can_relaunch_)
                nodes_.want(least, *most);
        } else if (word == "done") {
            note_done();
        } else if (word == "saved" && saving_) {
            saved_ = std::move(saving_);
            phase_ = Phase::saved;
        } else if (word == "cannot") {
            give_up_relaunching(std::string{line});
        }
        note_change();
    }

    void note_done() {
        if (phase_ != Phase::starting)
            fmt::print(stderr, "allot exec: going on with {}\n", counted(nodes_in_use(), "node"));
        if (phase_ == Phase::shrinking)
            return;
        nodes_.set_cost_of_change(Clock::now() - began_);
        joining_ = 0;
        phase_ = Phase::steady;
    }

    MalleableOptions options_;
    Phase phase_ = Phase::starting;
    Clock::time_point began_; ///< the last change
    mpi::Family spawns_ = mpi::Family::none;
    bool can_relaunch_ = true;
    std::string unread_;
    std::vector<Group> groups_; ///< in the order of the program's ranks
    wire::TaskId joining_ = 0;
    std::set<wire::TaskId> departing_;
    std::set<std::string> departed_nodes_;
    events::Alarm release_due_;
    std::unique_ptr<SavedState> saving_;
    std::unique_ptr<SavedState> saved_;
};

} // namespace

ResizeMethod::Maker malleable_program(MalleableOptions options) {
    std::error_code absent;
    const std::string folder = std::filesystem::canonical(options.state_folder, absent);
    if (!std::filesystem::is_directory(folder, absent))
        throw InputError(fmt::format("--state-dir: {} is no folder", quote(options.state_folder)));
    if (folder.find('\n') != std::string::npos)
        throw InputError(fmt::format("--state-dir: {} has a line break", quote(folder)));
    options.state_folder = folder;
    return [options](ResizeMethod::Context context) {
        return std::make_unique<MalleableProgram>(context, options);
    };
}

} // namespace allot::cli
