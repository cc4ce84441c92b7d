#include "tools/cli/exec/resizer.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;

/// For a program to set its signal's handler, and for nodes that come together to make one change.
constexpr auto shortest_run = 2s;
constexpr int try_again = 75; ///< EX_TEMPFAIL
constexpr int most_losses = 3;

} // namespace

Resizer::Resizer(ForegroundTask& foreground, const std::string& server, wire::Submit task,
                 StopRequest stop)
    : foreground_(foreground), task_(std::move(task)), stop_(std::move(stop)),
      nodes_(foreground, server, task_, [this] { want_stop(); }),
      stop_due_(foreground.loop(), [this] { send_stop(); }) {
    foreground_.on_start = [this] { note_start(); };
}

Resizer::~Resizer() {
    foreground_.on_start = {};
    remove_stop_file();
}

int Resizer::run() {
    for (int restarts = 0;; ++restarts) {
        remove_stop_file();
        nodes_.settle();
        wants_stop_ = false;
        if (restarts > 0)
            fmt::print(stderr, "allot exec: restarting on {}\n", counted(nodes_.count(), "node"));
        const std::optional<wire::Finished> outcome = foreground_.run_to_end(step(restarts));
        started_.reset();
        stop_due_.cancel();
        if (!outcome || foreground_.was_signalled() || !is_to_restart(*outcome))
            return foreground_.conclude();
    }
}

wire::Submit Resizer::step(int restarts) const {
    wire::Submit task = task_;
    task.is_new = false;
    task.options.expiry = 0;
    std::erase_if(task.request, [](auto& attribute) { return attribute.key != ALLOT_COMMAND; });
    task.request.push_back({PMIX_ALLOC_ID, nodes_.id()});
    for (wire::RankProgram& program : task.programs)
        program.variables.push_back(fmt::format("ALLOT_RESTARTS={}", restarts));
    return task;
}

/// After a loss the program goes on from the state that it saved last.
bool Resizer::is_to_restart(const wire::Finished& outcome) {
    if (outcome.is_lost || (nodes_.has_lost_nodes() && outcome.exit_code() != 0)) {
        fmt::print(stderr, "allot exec: stopped, because {}\n", without_controls(outcome.stopped));
        stop_sent_.reset();
        return ++losses_ <= most_losses;
    }
    if (!stop_sent_ || !outcome.stopped.empty() ||
        (outcome.exit.code != 0 && outcome.exit.code != try_again))
        return false;
    losses_ = 0;
    return true;
}

void Resizer::note_start() {
    started_ = Clock::now();
    // Reading its state again will take about as long as writing it did.
    if (const auto sent = std::exchange(stop_sent_, std::nullopt))
        nodes_.set_cost_of_restart(2 * process::Seconds(*started_ - *sent));
    if (wants_stop_)
        want_stop();
}

void Resizer::want_stop() {
    wants_stop_ = true;
    if (started_ && !stop_sent_)
        stop_due_.set(std::max<process::Seconds>(*started_ + shortest_run - Clock::now(), 0s));
}

void Resizer::send_stop() {
    stop_sent_ = Clock::now();
    if (stop_.file.empty())
        foreground_.send_signal(stop_.signal);
    else
        process::open_file(stop_.file, O_WRONLY | O_CREAT);
}

void Resizer::remove_stop_file() const {
    std::error_code absent;
    std::filesystem::remove(stop_.file, absent);
}

} // namespace allot::cli
